"""The parts of a document, which become a web page, LaTeX, Markdown or terminal output."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

MISSING = "–"


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its exported files."""
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: tuple[int, ...] = (0,)
    """The columns that hold words. The others hold numbers and align to the right."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """Cells as (row, column)."""
    folded: str = ""
    """If given, the page hides the table behind this title."""

    @staticmethod
    def from_frame(name: str, caption: str, frame: pd.DataFrame) -> "Table":
        """The frame's columns, without its index. Floats get four significant digits."""
        rows = [[_cell(value) for value in row] for row in frame.itertuples(index=False)]
        numeric = frame.dtypes.map(pd.api.types.is_numeric_dtype)
        left = tuple(column for column, is_number in enumerate(numeric) if not is_number)
        return Table(name, caption, [str(title) for title in frame.columns], rows, left)


@dataclass(frozen=True)
class Picture:
    name: str
    """The stem of its exported files."""
    caption: str
    figure: Figure
    wide: bool = False
    """Whether it takes the page's whole width. Otherwise two stand abreast where there is room."""


@dataclass(frozen=True)
class Code:
    text: str


Block = str | Table | Picture | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    """A plain string is a paragraph."""


def _cell(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return MISSING
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)
