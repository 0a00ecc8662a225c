"""Instances and routes, to and from the files that the field and its users keep."""

from opbench.formats.reading import read, read_all, read_places
from opbench.formats.routes import ListedRoute, read_routes
from opbench.formats.writing import write

__all__ = ["ListedRoute", "read", "read_all", "read_places", "read_routes", "write"]
