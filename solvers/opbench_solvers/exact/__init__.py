"""Solvers that prove optimality."""
