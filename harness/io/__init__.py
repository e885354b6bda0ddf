"""Readers of data files, one module or package for each format, and writers of model files and other outputs."""
