"""Numbers and lists as a reader wants to see them."""

import math
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from opbench.reporting.document import MISSING

REFERENCES = {
    "optimal": "the proven optimum",
    "best_known": "the best known value",
    "best_in_run": "the best route of this run",
}
KINDS = {"optimal": "optimum", "best_known": "best known", "best_in_run": "run's best"}
_UNITS = ((3600.0, "h"), (60.0, "min"), (1.0, "s"), (1e-3, "ms"), (1e-6, "µs"))


def gap(percent: float) -> str:
    """Two decimals, or three below 0.1. A gap that is not zero never looks like zero."""
    if math.isnan(percent):
        return MISSING
    percent = round(percent, 7) + 0.0
    decimals = 3 if 0 < abs(percent) < 0.1 else 2
    text = significant(percent, 1) if 0 < abs(percent) < 0.001 else f"{percent:.{decimals}f}"
    return text.replace("-", "−")


def interval(low: float, high: float) -> str:
    return MISSING if math.isnan(low) else f"{gap(low)} to {gap(high)}"


def significant(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return MISSING
    if abs(value) >= 10**digits:
        return f"{value:,.0f}"
    return f"{Decimal(f'{value:.{digits}g}'):,f}"


def prizes(values: Iterable[float]) -> list[str]:
    """A column of prizes with the same decimals: enough for five digits of the largest."""
    column = list(values)
    largest = max((abs(value) for value in column if math.isfinite(value)), default=0.0) or 1.0
    decimals = max(0, 4 - math.floor(math.log10(largest)))
    return [f"{value:,.{decimals}f}" if math.isfinite(value) else MISSING for value in column]


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return MISSING
    # Up to two minutes or hours, the smaller unit reads better.
    fitting = (unit for unit in _UNITS if seconds >= unit[0] * (2 if unit[0] > 1 else 0.9995))
    size, unit = next(fitting, _UNITS[-1])
    return f"{significant(seconds / size)} {unit}" if seconds else "0 s"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else significant(p, 2)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    items = list(names)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def measured_against(kinds: Iterable[str]) -> str:
    """What the gaps of instances with these kinds of reference are measured against."""
    names, counts = np.unique(list(kinds), return_counts=True)
    if len(names) == 1:
        return REFERENCES[names[0]]
    found = dict(zip(names, counts.tolist(), strict=True))
    return listed(
        f"{words} ({counted(found[kind], 'instance')})"
        for kind, words in REFERENCES.items()
        if kind in found
    )
