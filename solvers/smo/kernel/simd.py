"""SIMD vectors for numba, using LLVM's generic vector type, which LLVM maps to AVX2, AVX-512 or Neon.

The loop vectoriser neither keeps a tile of sums in registers nor vectorises an arg-max, so the hot loops use explicit
vectors. A vector holds `VECTOR_BYTES` of float32 or float64, and supports + − × ÷ with another vector or a scalar.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ..._common.jit import IS_BOUNDSCHECK_ENABLED
from ..compilation import intrinsic

_config: Any = config
_CPU_FEATURES = binding.get_host_cpu_features().flatten() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
# Two registers on x86 and four on Arm, so that six rows of sums fill most of the register file.
VECTOR_BYTES = 128 if "+avx512f" in _CPU_FEATURES else 64
_I32 = ir.IntType(32)


class SimdType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lane_count = dtype, 8 * VECTOR_BYTES // dtype.bitwidth
        self.ir_type = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.lane_count)
        super().__init__(f"Simd({dtype}, {self.lane_count})")


@register_model(SimdType)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, simd_type: SimdType) -> None:
        super().__init__(manager, simd_type, simd_type.ir_type)


def _to_vector(context: Any, builder: Any, value: Any, value_type: Any, simd_type: SimdType) -> Any:
    if isinstance(value_type, SimdType):
        return value
    scalar = context.cast(builder, value, value_type, simd_type.dtype)
    vector = builder.insert_element(simd_type.ir_type(None), scalar, _I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, simd_type.lane_count)(None))


def _convert_operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [_to_vector(context, builder, value, value_type, signature.return_type) for value, value_type in pairs]


def _get_pointer(context: Any, builder: Any, signature: Any, values: Any, element_count: int = 0) -> Any:
    """Return a pointer to `element_count` elements (0: a whole vector). NUMBA_BOUNDSCHECK=1 checks their bounds."""
    simd_type, index = SimdType(signature.args[0].dtype), values[1]
    array = context.make_array(signature.args[0])(context, builder, values[0])
    if IS_BOUNDSCHECK_ENABLED:
        for offset in (0, (element_count or simd_type.lane_count) - 1):
            cgutils.do_boundscheck(context, builder, builder.add(index, index.type(offset)), array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), simd_type.ir_type.as_pointer())


def _find_simd_type(*operand_types: Any) -> Any:
    return next((operand_type for operand_type in operand_types if isinstance(operand_type, SimdType)), None)


def _register_operator(function: Callable[..., Any], instruction: str) -> None:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _convert_operands(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(function)(lambda context: lambda a, b: _find_simd_type(a, b))
    for operand_types in ((SimdType, SimdType), (SimdType, types.Number), (types.Number, SimdType)):
        lower_builtin(function, *operand_types)(generate_code)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _register_operator(getattr(operator, _name), _instruction)


@intrinsic
def count_lanes(_: Any, array: Any) -> Any:
    """Return how many elements of `array` one vector holds."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, SimdType(array.dtype).lane_count)


@intrinsic
def make_zeros(_: Any, array: Any) -> Any:
    """Return a vector of zeros in the dtype of `array`."""
    return SimdType(array.dtype)(array), lambda *_: SimdType(array.dtype).ir_type(None)


@intrinsic
def make_range(_: Any, array: Any) -> Any:
    """Return the vector 0, 1, 2, … in the dtype of `array`."""
    simd_type = SimdType(array.dtype)
    return simd_type(array), lambda *_: simd_type.ir_type([float(lane) for lane in range(simd_type.lane_count)])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the vector that starts at the flat `index` of a contiguous array."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_get_pointer(context, builder, signature, values), align=4)

    return SimdType(array.dtype)(array, types.intp), generate_code


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """Return a vector with the element at the flat `index` in every lane."""
    simd_type = SimdType(array.dtype)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _get_pointer(context, builder, signature, values, 1)
        scalar = builder.load(builder.bitcast(pointer, simd_type.ir_type.element.as_pointer()))
        return _to_vector(context, builder, scalar, array.dtype, simd_type)

    return simd_type(array, types.intp), generate_code


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _get_pointer(context, builder, signature, values), align=4)

    return types.none(array, types.intp, SimdType(array.dtype)), generate_code


@intrinsic
def select_greater(_: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
    """Return np.where(a > b, x, y)."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _convert_operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", *operands[:2]), *operands[2:])

    return _find_simd_type(a, b, x, y)(a, b, x, y), generate_code


def _define_reduction(vector: SimdType, operation: str, flag: str, *initial_values: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.{operation}.v{vector.lane_count}f{vector.dtype.bitwidth}"
        operands = [*initial_values, *values]
        function_type = ir.FunctionType(vector.ir_type.element, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, operands, fastmath=[flag])

    return vector.dtype(vector), generate_code


@intrinsic
def reduce_max(_: Any, vector: Any) -> Any:
    return _define_reduction(vector, "fmax", "nnan")


@intrinsic
def reduce_sum(_: Any, vector: Any) -> Any:
    return _define_reduction(vector, "fadd", "reassoc", vector.ir_type.element(-0.0))


def _compute_exp2_coefficients(degree: int) -> list[float]:
    """Return the polynomial that interpolates 2^t at the Chebyshev points of [−½, ½], highest power first."""
    from numpy.polynomial import Chebyshev, Polynomial

    if degree > 8:  # interpolating in float64 would lose the last digits, and the Taylor series does not
        return [math.log(2) ** power / math.factorial(power) for power in range(degree, -1, -1)]
    series = Chebyshev.interpolate(lambda t: 2.0**t, degree, domain=[-0.5, 0.5])
    return series.convert(kind=Polynomial).coef[::-1].tolist()


@intrinsic
def compute_exp2(_: Any, vector: Any) -> Any:
    """Return 2^vector to within a few ulps, for exponents of at most 100.

    The result is at least 2^−64 (float32) or 2^−256, which keeps slow subnormal numbers out of later products.
    """
    bit_count = vector.dtype.bitwidth
    mantissa_bits, bias, min_exponent, degree = (23, 127, -64.0, 5) if bit_count == 32 else (52, 1023, -256.0, 12)
    integer_type = ir.VectorType(ir.IntType(bit_count), vector.lane_count)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def make_constant(number: float) -> Any:
            return vector.ir_type([number] * vector.lane_count)

        minimum = make_constant(min_exponent)
        x = builder.select(builder.fcmp_ordered(">", values[0], minimum), values[0], minimum)
        # Adding 1.5 × 2^mantissa_bits rounds to an integer and leaves it, biased, in the low bits.
        offset = make_constant(1.5 * 2**mantissa_bits + bias)
        integer_part = builder.fadd(x, offset, flags=["nsz"])  # without a flag, numba would let LLVM cancel `offset`
        fraction = builder.fsub(x, builder.fsub(integer_part, offset, flags=["nsz"]), flags=["nsz"])
        series, *coefficients = map(make_constant, _compute_exp2_coefficients(degree))
        for coefficient in coefficients:
            series = builder.fadd(builder.fmul(series, fraction, flags=["contract"]), coefficient, flags=["contract"])
        shift = integer_type([mantissa_bits] * vector.lane_count)
        power = builder.shl(builder.bitcast(integer_part, integer_type), shift)
        return builder.fmul(series, builder.bitcast(power, vector.ir_type), flags=["nsz"])

    return vector(vector), generate_code
