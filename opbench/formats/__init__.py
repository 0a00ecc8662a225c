"""Instances and routes, to and from the files that the field and its users keep."""

from opbench.formats.reading import read, read_all

__all__ = ["read", "read_all"]
