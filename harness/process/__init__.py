"""Supervised worker processes with time and memory limits. Nothing in this package is specific to SVMs."""
