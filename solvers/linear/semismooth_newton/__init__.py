"""The implementation of `newton`. docs/linear.md describes the method, and `driver.solve` is the entry point."""
