"""Pointer networks and Pointer Q-Networks."""
