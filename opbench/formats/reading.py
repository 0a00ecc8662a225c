"""From a path to its instances, whatever the format."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from opbench.errors import InputError
from opbench.formats.classic import parse_classic
from opbench.formats.files import decode, naming, quoted, read_bytes
from opbench.formats.instance_json import parse_json
from opbench.formats.oplib import parse_oplib
from opbench.formats.options import OPEN_END, Location, ReadOptions
from opbench.instance import Instance

_PARSERS = {".json": parse_json, ".oplib": parse_oplib, ".op": parse_oplib, ".txt": parse_classic}
SUFFIXES = tuple(_PARSERS)


def read(path: Location, **options: Unpack[ReadOptions]) -> Instance:
    """The one instance in a file, named after the file."""
    return _read_file(Path(path), options)[0]


def read_all(
    paths: Location | Iterable[Location], **options: Unpack[ReadOptions]
) -> list[Instance]:
    """Every instance in the given files, and in the folders with their subfolders."""
    given = [paths] if isinstance(paths, str | PathLike) else paths
    files = [file for path in given for file in find_files(Path(path), SUFFIXES)]
    return [instance for file in files for instance in _read_file(file, options)]


def find_files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """A file itself, or a folder's files of these kinds, less hidden ones and Excel's locks."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path}: the folder has no file that ends in {', '.join(suffixes)}")
    return files


def _read_file(path: Path, options: ReadOptions) -> list[Instance]:
    with naming(path):
        parse = _PARSERS.get(path.suffix.lower(), parse_oplib)
        return [_adjusted(parse(decode(read_bytes(path)), path.stem), options)]


def _adjusted(instance: Instance, options: ReadOptions) -> Instance:
    for name in ("speed", "costs"):
        if options.get(name) is not None:
            raise InputError(f"--{name} applies only to a table of places")
    changes: dict[str, Any] = {}
    if options.get("budget") is not None:
        changes["budget"] = options["budget"]
    if options.get("start") is not None:
        changes["start"] = _vertex(options["start"], "--start")
        if instance.closed:
            changes["end"] = changes["start"]
    if (end := options.get("end")) is not None:
        changes["end"] = None if str(end).lower() == OPEN_END else _vertex(end, "--end")
    return instance.replace(**changes) if changes else instance


def _vertex(text: object, option: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(text)):
        raise InputError(f"{option} is {quoted(text)}, but here must be a vertex number, from 0")
    return int(str(text))
