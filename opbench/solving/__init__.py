"""Solving one instance, and telling a person the answer."""
