"""The types that all packages share: problems, kernels and solutions. Imports no other part of the harness."""
