"""Computes kernel values. `gram.GramOperator` is the interface that the optimiser uses."""
