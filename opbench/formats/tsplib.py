"""TSPLIB's layout, which OPLib's instances and solutions share: keys, then sections of numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from opbench.errors import InputError
from opbench.formats.files import finite_number, number_row, quoted
from opbench.instance import Floats

_KEYWORD = re.compile(
    r"\n[ \t]*+(?:(?P<section>[A-Z_]++(?<=_SECTION)|EOF\b)[ \t]*+:?"
    r"|(?P<key>[A-Z][A-Z0-9_]*+)[ \t]*+:(?P<value>.*)|(?P<remark>#.*))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Entry:
    """A key's value or a section's body."""

    name: str
    line: int
    text: str

    def error(self, message: str) -> InputError:
        return InputError(f"line {self.line}: {message}")

    def number(self) -> float:
        return finite_number(self.text, self.line, self.name)

    def lines(self) -> list[tuple[int, str]]:
        return [(k, row) for k, row in enumerate(self.text.split("\n"), self.line) if row.strip()]

    def numbers(self) -> Floats:
        """All the numbers, however they are wrapped."""
        words = chain.from_iterable(map(str.split, self.text.split("\n")))
        try:
            return np.fromiter(map(float, words), np.float64)
        except ValueError:
            what = f"a value in {self.name}"
            return np.array(
                [finite_number(word, k, what) for k, row in self.lines() for word in row.split()]
            )

    def line_of(self, position: int) -> int:
        """The line that holds `numbers()[position]`."""
        lines = self.lines()
        ends = np.cumsum([len(row.split()) for _, row in lines])
        return lines[np.searchsorted(ends, position, side="right")][0]

    def vertex_rows(self, n: int, columns: Sequence[str]) -> Floats:
        """The named columns of a section with one numbered row a vertex, in vertex order."""
        rows = list(filter(str.strip, self.text.split("\n")))
        if len(rows) != n:
            raise self.error(f"DIMENSION is {n} but {self.name} has {len(rows)} rows")
        try:
            table = np.loadtxt(rows, ndmin=2, comments=None).reshape(n, 1 + len(columns))
        except ValueError:
            table = np.array(np.nan)
        if not np.isfinite(table).all():  # the slow way finds the line at fault
            table = np.array([number_row(row, k, ["vertex", *columns]) for k, row in self.lines()])
        order = np.argsort(table[:, 0], kind="stable")
        for vertex in np.flatnonzero(table[order, 0] != np.arange(1, n + 1)):
            row = int(order[vertex])
            raise InputError(
                f"line {self.lines()[row][0]}: found vertex {table[row, 0]:g}, "
                f"but {self.name} must list each of 1 to {n} once"
            )
        return table[order, 1:]

    def vertex_list(self) -> list[int]:
        """A list that may end with -1, renumbered from 0."""
        numbers = self.numbers().tolist()
        if numbers[-1:] == [-1]:
            numbers.pop()
        for position, number in enumerate(numbers):
            if number < 1 or not number.is_integer():
                raise InputError(
                    f"line {self.line_of(position)}: {self.name} holds {number:g}, "
                    "but vertices are numbered from 1"
                )
        return [int(number) - 1 for number in numbers]


def split_entries(text: str) -> dict[str, Entry]:
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n")
    entries: dict[str, Entry] = {}
    keywords = _KEYWORD.finditer(text)
    section, position, line = "", 0, 0
    for match in chain(keywords, [None]):
        body = text[position : match.start() if match else None]
        if section:
            _add(entries, Entry(section, line, body))
        elif body.strip():
            stray, found = Entry("", line, body).lines()[0]
            raise InputError(f"line {stray}: found {quoted(found)}, but expected `KEY : value`")
        if match is None:
            break
        position, line = match.end(), line + body.count("\n") + 1
        section = (match["section"] or "").upper()
        if section == "EOF":
            if text[position:].strip(" \t\n\x1a"):
                raise InputError(f"line {line}: more follows EOF, which must end the file")
            break
        if match["key"] and match["key"].upper() != "COMMENT":
            _add(entries, Entry(match["key"].upper(), line, match["value"].strip()))
    return entries


def required(entries: dict[str, Entry], name: str) -> Entry:
    if name not in entries:
        raise InputError(f"{name} is missing")
    return entries[name]


def _add(entries: dict[str, Entry], entry: Entry) -> None:
    if entry.name in entries:
        raise entry.error(f"{entry.name} was already given on line {entries[entry.name].line}")
    entries[entry.name] = entry
