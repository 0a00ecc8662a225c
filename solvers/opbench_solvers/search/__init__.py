"""Ruin-and-recreate search, compiled with numba."""
