"""Scores, tables, charts and pages, all computed from the stored results alone."""
