"""Builds problems from a suite file or the data flags: parameter grids, preprocessing and published data sets."""
