"""Benchmark support vector machine solvers, and verify every answer.

`__init__.pyi` lists the public names. Each is imported on first use, so that `--help` and `list` do not load NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
