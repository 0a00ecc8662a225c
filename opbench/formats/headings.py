"""Which column of a table of places is which."""

import re
from dataclasses import dataclass

from opbench.formats.files import quoted
from opbench.formats.notation import MINUTES_IN
from opbench.formats.sheet import Row, words

KILOMETRES_IN = {
    **dict.fromkeys(["m", "metres", "meters"], 0.001),
    **dict.fromkeys(["km", "kilometres", "kilometers"], 1.0),
    **dict.fromkeys(["mi", "miles"], 1.609344),
    **dict.fromkeys(["ft", "feet"], 0.0003048),
}

_TIME = "|".join(MINUTES_IN)
_LENGTH = "|".join(KILOMETRES_IN)
_COORD = "(?:coord|coordinate|pos|position)"
_AXIS = rf"(?:{_COORD} )?{{0}}(?: ?{_COORD})?(?: in)?(?: (?:{_LENGTH}))?"
_ANGLE = r"(?:(?:gps|decimal|geo) )?(?:{0})(?: (?:in|decimal|deg|degrees|dd|wgs84|wgs 84|n|e))*"
_PRIZE = "(?:prize|score|profit|reward)s?"
_PLACE = "place|location|site|stop|poi|attraction|sight|city|town|customer"
# A role's patterns, best first. Each is tried on a heading's words, less any in brackets.
_PATTERNS = {
    "x": [_AXIS.format("(?:x|easting)")],
    "y": [_AXIS.format("(?:y|northing)")],
    "latitude": [_ANGLE.format("lat|latitude")],
    "longitude": [_ANGLE.format("lon|lng|long|longitude")],
    "prize": [_PRIZE, rf"(?:.* )?{_PRIZE}(?: .*)?", "value|points|rating|priority"],
    "visit time": [
        rf"(?:.* )?(?:(?:visit|visiting|service|stay|dwell|stop) ?(?:time|length|{_TIME})|duration"
        rf"|(?:time|length|{_TIME}) (?:spent|needed|there|on site|(?:to|of|per) (?:visit|stay)))"
        "(?: .*)?",
        rf"(?:visit|service|stay|dwell|time|minutes|mins|hours)(?: in)?(?: (?:{_TIME}))?",
    ],
    "name": ["names?", f"(?:{_PLACE}) ?name", _PLACE, "label|title|.* name", "id|node|vertex"],
}


@dataclass(frozen=True)
class Column:
    index: int
    heading: str

    def unit(self, factors: dict[str, float]) -> float | None:
        """The factor of the unit that the heading names, if it names one."""
        return next((factors[word] for word in words(self.heading) if word in factors), None)


def count_roles(row: Row) -> int:
    """How much a row looks like the header."""
    return len({match[0] for cell in row.cells if (match := _role(str(cell)))})


def find_columns(header: Row) -> dict[str, Column]:
    """Each role's column. Without a heading for names, a first column with no role holds them."""
    candidates: dict[str, list[tuple[int, int]]] = {}
    for index, cell in enumerate(header.cells):
        if match := _role(str(cell)):
            candidates.setdefault(match[0], []).append((match[1], index))
    columns = {}
    for role, ranked in candidates.items():
        (rank, index), *others = sorted(ranked)
        if others and others[0][0] == rank and role != "name":
            raise header.error(
                f"both {quoted(header[index])} and {quoted(header[others[0][1]])} "
                f"could be the {role}; rename the one that is not"
            )
        columns[role] = Column(index, header.text(index))
    if "name" not in columns and all(column.index for column in columns.values()):
        columns["name"] = Column(0, header.text(0))
    if "prize" not in columns:
        raise header.error("no column is headed prize, score, profit or reward")
    for pair in (("x", "y"), ("latitude", "longitude")):
        for role, other in (pair, pair[::-1]):
            if role in columns and other not in columns:
                raise header.error(f"there is a column for {role} but none for {other}")
    if "x" in columns and "latitude" in columns:
        raise header.error("there are both x/y and latitude/longitude; rename the pair not meant")
    return columns


def _role(heading: str) -> tuple[str, int] | None:
    text = " ".join(words(re.sub(r"\(.*?\)|\[.*?\]", " ", heading[:200])))
    for role, patterns in _PATTERNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, text):
                return role, rank
    return None
