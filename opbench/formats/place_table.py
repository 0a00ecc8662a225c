"""The columns of a table of places, as checked numbers."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from opbench.errors import InputError
from opbench.formats.files import quoted
from opbench.formats.headings import KILOMETRES_IN, Column, count_roles, find_columns
from opbench.formats.notation import MINUTES_IN, Notation, degrees, is_number, notation_of
from opbench.formats.sheet import Cell, Row, Table, find_table, folded, words
from opbench.instance import MAX_VERTICES, Floats

_WANTED = "a header with a name, x and y or latitude and longitude, and a prize"
_TOTAL = re.compile(r"(?:grand |sub ?-?)?totals?\b.*|(?:sum|summe|gesamt|totale|average|mean):?")
_POSITION = ("x", "y", "latitude", "longitude")


@dataclass(frozen=True)
class PlaceTable:
    rows: list[int]
    names: list[str]
    prizes: Floats
    """NaN where the cell is empty."""
    positions: Floats | None
    geographic: bool
    """Whether positions are latitude and longitude."""
    unit_km: float | None
    """The kilometres in one unit of distance, where the table says."""
    visits: Floats
    visits_converted: bool
    """Whether any was turned into minutes, which makes them unfit for costs in another unit."""
    notes: list[str]
    """What in the file was left out."""


def read_place_table(path: Path) -> PlaceTable:
    table = find_table(path, count_roles, 2, _WANTED)
    table, columns = _with_units_row(table, find_columns(table.header))
    rows, skipped = _place_rows(table, columns)
    numeric = [column for role, column in columns.items() if role != "name"]

    def notation(role: str) -> Notation:
        own = (row[columns[role].index] for row in rows)
        return notation_of(table.delimiter, own, (row[c.index] for c in numeric for row in rows))

    def values(role: str, parse: Callable[[Cell], float]) -> Floats:
        return _column_values(rows, columns[role], parse, signed=role in _POSITION)

    positions, unit_km = None, None
    if "latitude" in columns:
        latitudes = values("latitude", partial(degrees, hemispheres="NS", most=90))
        longitudes = values("longitude", partial(degrees, hemispheres="EW", most=180))
        positions, unit_km = np.column_stack([latitudes, longitudes]), 1.0
    elif "x" in columns:
        positions = np.column_stack([values(axis, notation(axis).number) for axis in "xy"])
        unit_km = _plane_unit(table.header, columns["x"], columns["y"])
    visits, converted = np.zeros(len(rows)), False
    if visit := columns.get("visit time"):
        visits = values("visit time", partial(_visit_time, notation("visit time"), visit))
        converted = _converts_to_minutes(rows, visit)
    prize = notation("prize").number
    return PlaceTable(
        rows=[row.number for row in rows],
        names=[_name(row, columns.get("name")) for row in rows],
        prizes=values("prize", lambda cell: math.nan if cell == "" else prize(cell)),
        positions=positions,
        geographic="latitude" in columns,
        unit_km=unit_km,
        visits=visits,
        visits_converted=converted,
        notes=_notes(table.header, columns, skipped),
    )


def clean_name(text: str) -> str:
    """A name on one line, without the control characters that would steer a terminal."""
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", text)).split()
    )


def _with_units_row(table: Table, columns: dict[str, Column]) -> tuple[Table, dict[str, Column]]:
    """Join a row of units, if one lies under the header, to the headings."""
    if (row := next(table.body, None)) is None:
        return table, columns
    cells = [row.text(column.index) for role, column in columns.items() if role != "name"]
    units = {word for cell in cells for word in words(cell)} & {*MINUTES_IN, *KILOMETRES_IN}
    if not units or re.search("[0-9]", "".join(cells)):
        return replace(table, body=chain([row], table.body)), columns
    return table, {
        role: Column(column.index, f"{column.heading} {row.text(column.index)}")
        for role, column in columns.items()
    }


def _place_rows(table: Table, columns: dict[str, Column]) -> tuple[list[Row], list[Row]]:
    """The rows of places, and those of remarks and totals."""
    rows = list(islice(table.body, MAX_VERTICES + 100))
    if next(table.body, None):
        raise InputError(f"the table has more rows than the limit of {MAX_VERTICES:,} places")
    position = [columns[role].index for role in _POSITION if role in columns]
    places: list[Row] = []
    skipped = []
    for row in rows:
        if _is_remark(row, columns, position, first=not places) or row.cells == table.header.cells:
            skipped.append(row)
            continue
        table.check_width(row, f"put quotes round a name or number that holds {table.delimiter!r}")
        places.append(row)
    if len(places) > 2 and _sums_the_rest(places, columns, table.delimiter):
        skipped.append(places.pop())
    if not places:
        raise table.header.error("no place follows the header")
    return places, skipped


def _is_remark(row: Row, columns: dict[str, Column], position: list[int], first: bool) -> bool:
    if any(re.search("[0-9]", row.text(index)) for index in position):
        return row.text(0).startswith("# ")
    label = folded(next(str(cell) for cell in row.cells if cell != ""))
    if label.startswith("#") or _TOTAL.fullmatch(label):
        return bool(position) or label.startswith("# ")
    if is_number(row[columns["prize"].index]):
        return False
    # A bare name in the first row is a start that lacks its position: a mistake, not a remark.
    named = "name" in columns and row[columns["name"].index] != ""
    return not (first and named) if position else not (first or (named and len(row.cells) > 1))


def _sums_the_rest(rows: list[Row], columns: dict[str, Column], delimiter: str) -> bool:
    """Whether the last row, nameless or called a total, holds the sum of the prizes above."""
    name = folded(rows[-1].text(columns["name"].index)) if "name" in columns else "place"
    placed = any(rows[-1][columns[role].index] != "" for role in _POSITION if role in columns)
    if not (_TOTAL.fullmatch(name) or (name == "" and not placed)):
        return False
    number = notation_of(delimiter, (row[columns["prize"].index] for row in rows)).number
    *above, last = _column_values(rows, columns["prize"], lambda cell: number(cell or 0.0))
    return math.isclose(sum(above), last, rel_tol=1e-3)


def _column_values(
    rows: list[Row], column: Column, parse: Callable[[Cell], float], signed: bool = False
) -> Floats:
    values = np.empty(len(rows))
    for k, row in enumerate(rows):
        try:
            values[k] = value = parse(row[column.index])
            if value < 0 and not signed:
                raise InputError(f"is {value:g}, but cannot be negative")
        except InputError as error:
            raise row.error(f"{quoted(column.heading)} {error}") from None
    return values


def _visit_time(notation: Notation, column: Column, cell: Cell) -> float:
    if cell in ("", "-", "–"):
        return 0.0
    if is_number(cell) or (minutes := notation.minutes(cell)) is None:
        return notation.number(cell) * (column.unit(MINUTES_IN) or 1)
    if ":" in str(cell) and words(column.heading) in (["time"], ["hours"]):
        raise InputError(
            f"is {quoted(cell)}, which may be a time of day; "
            "head the column `visit time` if it is a duration, or rename it if not"
        )
    return minutes


def _converts_to_minutes(rows: list[Row], column: Column) -> bool:
    cells = (row.text(column.index).lower() for row in rows)
    return column.unit(MINUTES_IN) not in (None, 1) or any(map(re.compile("[:h]").search, cells))


def _plane_unit(header: Row, x: Column, y: Column) -> float | None:
    units = {x.unit(KILOMETRES_IN), y.unit(KILOMETRES_IN)} - {None}
    if len(units) > 1:
        raise header.error(f"{quoted(x.heading)} and {quoted(y.heading)} must share one unit")
    return next(iter(units), None)


def _name(row: Row, column: Column | None) -> str:
    return (clean_name(row.text(column.index)) if column else "") or f"row {row.number}"


def _notes(header: Row, columns: dict[str, Column], skipped: list[Row]) -> list[str]:
    used = {column.index for column in columns.values()}
    unused = [quoted(cell) for k, cell in enumerate(header.cells) if k not in used and cell != ""]
    lists = {
        "Columns not used": unused,
        "Rows skipped as remarks or totals": [str(row.number) for row in skipped],
    }
    return [
        f"{label}: {', '.join(items[:12])}{', ...' * (len(items) > 12)}."
        for label, items in lists.items()
        if items
    ]
