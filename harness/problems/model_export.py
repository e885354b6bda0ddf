"""Exports a solution as a LIBSVM model file, with the commands that predict with it."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.io import libsvm_model
from harness.io.libsvm_model import MODEL_FILE, RANGE_FILE, ROWS_FILE, append_signature
from harness.io.output import Output, check_outputs, write_outputs
from harness.problems.parameter_grid import LoadedProblem
from harness.problems.preprocessing import format_labels
from harness.spec.errors import InputError
from harness.spec.solution import Solution

# Text that `svm-predict` rejects or misreads: anything but numbers, a CR without LF, or an empty line.
_UNREADABLE_TEXT = re.compile(rb"[^-+\d.eE: \t\r\n]|\r(?!\n)|(\A|\n)[ \t\r]*\n|\n[ \t]+\Z")


class ModelExporter:
    """The constructor checks the output paths, so that an invalid path is reported before the solver runs."""

    def __init__(self, loaded_problem: LoadedProblem, path: Path) -> None:
        self.dataset, self.data = loaded_problem.dataset, loaded_problem.preprocessed
        self.problem, self.input_paths = loaded_problem.case.problem, loaded_problem.definition.list_files()
        self.path, self.range_path, self.rows_path = path, Path(f"{path}.range"), Path(f"{path}.rows")
        self.integer_labels = libsvm_model.convert_to_integer_labels(self.data.positive, self.data.negative)
        file_indices, scaling = getattr(self.dataset, "feature_indices", None), self.data.scaling
        indices = np.arange(1, self.problem.X.shape[1] + 1) if file_indices is None else file_indices
        self.mapping = libsvm_model.ModelMapping(indices, scaling, self.integer_labels or (1, -1))
        # A dropped index does not change a dot product, but would change an RBF distance, so svm-scale must remove it.
        must_drop_indices = self.problem.kernel.name == "rbf" and getattr(self.dataset, "has_dropped_indices", False)
        self.needs_ranges = bool(scaling or must_drop_indices) and self.problem.kernel.name != "linear"
        if self.needs_ranges and indices[0] == 0 and scaling and scaling.shift[0]:
            raise InputError("--model: svm-scale cannot centre index 0; use --scale maxabs, or number features from 1")
        self.is_libsvm_text = file_indices is not None and bool(self.input_paths)
        self.needs_rows = self.is_libsvm_text and not self._can_libsvm_read_input()
        if not path.parent.is_dir():
            raise InputError(f"--model {path}: the directory {path.parent} does not exist")
        check_outputs(self._list_outputs(iter(())), self.input_paths)

    def write(self, solution: Solution, b: float) -> list[str]:
        """Write the model in `solution.w` or `solution.coef`, and return the lines of instructions for the user."""
        if solution.coef is not None and self.problem.kernel.name != "linear":
            lines = libsvm_model.format_kernel_model(self.problem, solution.coef, b, self.mapping)
        else:
            w = solution.coef @ self.problem.X if solution.w is None else solution.w
            lines = libsvm_model.format_linear_model(self.problem, w, b, self.mapping)
        write_outputs(self._list_outputs(lines), self.input_paths)
        return self._format_instructions()

    def _list_outputs(self, model_lines: Iterator[str]) -> list[Output]:
        """Return the outputs, with lazy contents. A content of None removes that file of an earlier model."""
        range_lines = append_signature(libsvm_model.format_ranges(self.mapping)) if self.needs_ranges else None
        return [
            Output(self.path, MODEL_FILE, append_signature(model_lines)),
            Output(self.range_path, RANGE_FILE, range_lines),
            Output(self.rows_path, ROWS_FILE, append_signature(self._format_rows()) if self.needs_rows else None),
        ]

    def _can_libsvm_read_input(self) -> bool:
        """Return whether the last input file is plain LIBSVM text whose labels are those that the model predicts."""
        is_plain = getattr(self.dataset, "is_sorted", False) and self.integer_labels and self.input_paths[-1].is_file()
        return bool(is_plain) and not _UNREADABLE_TEXT.search(self.input_paths[-1].read_bytes())

    def _format_rows(self) -> Iterator[str]:
        """Yield the test rows, or else the training rows, with the model's labels; 0 for a row in neither class."""
        dataset = self.dataset
        X, y = (dataset.X, dataset.y) if dataset.X_test is None else (dataset.X_test, dataset.y_test)
        labels = np.select([np.isin(y, self.data.positive), np.isin(y, self.data.negative)], self.mapping.labels)
        yield from libsvm_model.format_rows(X, labels, self.mapping)

    def _format_instructions(self) -> list[str]:
        data = self.data
        lines = [f"Wrote {self.path}" + (f" and {self.range_path}." if self.needs_ranges else ".")]
        if data.scaling and not self.needs_ranges:
            lines.append("The scaling is folded into the model, so it takes unscaled rows.")
        if not self.integer_labels:
            lines.append(f"It predicts 1 for {format_labels(data.positive)} and -1 for {format_labels(data.negative)}.")
        if self.needs_rows:
            lines.append(f"Wrote {self.rows_path}: the rows of {self.input_paths[-1]}, in the format of svm-predict.")
        if self.is_libsvm_text:
            rows_argument = _quote_path(self.rows_path if self.needs_rows else self.input_paths[-1])
            lines.append("To predict:")
        else:
            rows_argument = "ROWS"
            lines.append(f"To predict, with ROWS as LIBSVM text of the same {self.problem.X.shape[1]:,} features:")
        if self.needs_ranges:
            scaled_path = _quote_path(f"{self.path}.scaled")
            lines.append(f"  svm-scale -r {_quote_path(self.range_path)} {rows_argument} > {scaled_path}")
            rows_argument = scaled_path
        predictions_path = _quote_path(f"{self.path}.predictions")
        return [*lines, f"  svm-predict {rows_argument} {_quote_path(self.path)} {predictions_path}"]


def _quote_path(path: Path | str) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
