"""What a user says beside a file."""

from typing import TypedDict

from opbench.formats.files import Location

OPEN_END = "open"


class ReadOptions(TypedDict, total=False):
    """A table of places needs `budget`. In any other file, the first three replace its own."""

    budget: float | None
    start: str | int | None
    """A place's name in a table, and a vertex number elsewhere."""
    end: str | int | None
    """Like `start`, or "open" to finish anywhere."""
    speed: float | None
    """Distance per hour, which turns a table's costs into minutes."""
    costs: Location | None
    """A table of the costs from each place to each other."""
