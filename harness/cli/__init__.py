"""The command line. Each command has a module with a function `run_command`."""
