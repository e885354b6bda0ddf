"""Solvers in other languages: programs that accept `svm-train`'s flags and write a LIBSVM model file."""

from harness.external.declaration import load, register

__all__ = ["load", "register"]
