"""A CPU cache hint, for loops that visit rows in an order that the hardware prefetcher cannot predict."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _define_prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the CPU cache. `index` may be out of range."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(function, [address, int32(0), int32(3), int32(1)])  # for reading, into every level, as data

    return types.void(array, index), generate_code


prefetch: Any = intrinsic(_define_prefetch)
