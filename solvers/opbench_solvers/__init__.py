"""The built-in solvers. They register through entry points, like any plugin."""
