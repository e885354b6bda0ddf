"""The built-in solvers. Each child without a leading underscore is loaded as a plugin."""
