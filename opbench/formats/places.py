"""From a table of places and the user's options to an instance that remembers their names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from opbench.drawing import layout
from opbench.errors import InputError
from opbench.formats.cost_table import read_cost_table
from opbench.formats.files import quoted
from opbench.formats.headings import KILOMETRES_IN
from opbench.formats.options import OPEN_END, ReadOptions
from opbench.formats.place_table import PlaceTable, clean_name, read_place_table
from opbench.formats.sheet import folded
from opbench.instance import MAX_MAGNITUDE, Floats, Instance

_UNIT_NAMES: dict[float | None, str] = {KILOMETRES_IN[u]: u for u in ("km", "m", "mi", "ft")}


@dataclass(frozen=True)
class Places:
    """An instance, with what a person needs to follow a route over it."""

    instance: Instance
    names: Sequence[str]
    visits: Floats
    """The part of a route's cost that is spent at each place, not on the way."""
    unit: str = ""
    """Of costs: `min`, a length such as `km`, or empty where the file does not say."""
    globe: Floats | None = None
    """Latitudes and longitudes in decimal degrees."""
    notes: Sequence[str] = ()


def numbered_places(instance: Instance) -> Places:
    """For an instance that comes with no names."""
    visits = np.zeros(instance.n) if instance.visit_costs is None else instance.visit_costs.copy()
    visits[instance.start] *= instance.closed  # only a leg that arrives pays for a visit
    globe = instance.coordinates if instance.metric == "great_circle" else None
    return Places(instance, [str(vertex) for vertex in range(instance.n)], visits, globe=globe)


def read_place_file(path: Path, options: ReadOptions) -> Places:
    table = read_place_table(path)
    budget, speed, matrix = options.get("budget"), options.get("speed"), options.get("costs")
    if budget is None:
        raise InputError("a table of places needs --budget, the most that the route may cost")
    if speed is not None and not 1 / MAX_MAGNITUDE < speed < math.inf:
        raise InputError(f"--speed is {speed:g}, but must be above 0")
    start, end = _ends(table, options)
    # The budget comes last: whether the end is within reach depends on the final costs.
    base = Instance(
        name=path.stem,
        prizes=_prizes(table, {0, start, end}),
        coordinates=np.zeros((len(table.names), 2)) if table.positions is None else table.positions,
        metric="great_circle" if table.geographic else "euclidean",
        budget=0,
        start=start,
        end=start,
    )
    travel, scale, unit = _travel(
        table, None if matrix is None else Path(matrix).expanduser(), speed
    )
    _check_visit_unit(table, unit, own_costs=matrix is not None)
    if travel is None and (end == start or not table.visits[start]):
        instance = base.replace(cost_scale=scale, visit_costs=table.visits, budget=budget, end=end)
    else:
        costs = scale * (base.costs if travel is None else travel) + table.visits
        # A tour pays for its start's visit on the way back, but a path never comes back.
        costs[start] += 0 if end == start else table.visits[start]
        costs[np.isinf(costs)] = min(2 * abs(budget) + 1, MAX_MAGNITUDE)
        points = None if table.positions is None else layout(base).points
        instance = base.replace(
            costs=costs, metric=None, coordinates=points, budget=budget, end=end
        )
    globe = table.positions if table.geographic else None
    return Places(instance, table.names, table.visits, unit, globe, table.notes)


def _travel(
    table: PlaceTable, matrix: Path | None, speed: float | None
) -> tuple[Floats | None, float, str]:
    """The user's matrix if any, the factor from it or from distances to costs, and their unit."""
    costs, unit_km = None, table.unit_km
    if matrix is not None:
        own = read_cost_table(matrix, table.names)
        costs, unit_km = own.costs, own.unit_km
        if own.unit_minutes is not None:
            if speed is not None:
                raise InputError(f"--speed does not apply, because {matrix.name} holds times")
            return costs, own.unit_minutes, "min"
    elif table.positions is None:
        raise InputError("the table needs columns x and y, or latitude and longitude, or --costs")
    if speed is not None:
        return costs, 60 * (unit_km or 1) / speed, "min"
    return costs, 1.0, _UNIT_NAMES.get(unit_km, "")


def _check_visit_unit(table: PlaceTable, unit: str, own_costs: bool) -> None:
    if unit == "min" or not table.visits.any():
        return
    if unit or table.visits_converted:
        corner = ", or write `minutes` in the corner of a matrix of times" if own_costs else ""
        raise InputError(f"visit times cannot be added to distances; give --speed{corner}")


def _ends(table: PlaceTable, options: ReadOptions) -> tuple[int, int | None]:
    first, last = options.get("start"), options.get("end")
    start = 0 if first is None else _find(table, str(first), "--start")
    if last is None:
        return start, start
    # A place that is called "Open" can still be chosen, by its capital.
    if str(last) == OPEN_END or (str(last).lower() == OPEN_END and last not in table.names):
        return start, None
    return start, _find(table, str(last), "--end")


def _find(table: PlaceTable, name: str, option: str) -> int:
    keys = list(map(folded, table.names))
    found = [k for k, key in enumerate(keys) if key == folded(name)]
    found = [k for k in found if table.names[k] == clean_name(name)] or found
    if not found:
        close = get_close_matches(folded(name), keys, n=1)
        hint = f" (did you mean {quoted(table.names[keys.index(close[0])])}?)" if close else ""
        raise InputError(f"{option} is {quoted(name)}, but no place has that name{hint}")
    if len(found) > 1:
        rows = " and ".join(str(table.rows[k]) for k in found[:2])
        raise InputError(f"{option} is {quoted(name)}, but rows {rows} both have that name")
    return found[0]


def _prizes(table: PlaceTable, ends: set[int | None]) -> Floats:
    """Refuses a prize that is missing or listed twice; the start and the end need none."""
    seen: dict[object, int] = {}
    for k, (row, name, prize) in enumerate(zip(table.rows, table.names, table.prizes, strict=True)):
        if math.isnan(prize) and k not in ends:
            raise InputError(f"row {row}: {quoted(name)} has no prize; write 0 if it has none")
        position = None if table.positions is None else tuple(table.positions[k])
        if prize > 0 and (earlier := seen.setdefault((folded(name), position), row)) != row:
            raise InputError(
                f"row {row}: {quoted(name)} repeats row {earlier}, so its prize would count twice"
            )
    return np.nan_to_num(table.prizes)
