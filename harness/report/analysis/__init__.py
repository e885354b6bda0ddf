"""Numbers derived from stored results: groups, timing intervals, scores and comparisons."""
