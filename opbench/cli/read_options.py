"""The options of every command that reads instance files. Their names are `ReadOptions`' keys."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., object])

_OPTIONS = [
    click.option(
        "--budget",
        type=float,
        help="The most that a route may cost. A table needs it; elsewhere it replaces the file's.",
    ),
    click.option(
        "--start",
        metavar="NAME",
        help="Where to start: a table's place (its first by default), or a vertex number.",
    ),
    click.option(
        "--end",
        metavar="NAME|open",
        help="Where to finish, or `open` for anywhere. A table's default is back at the start.",
    ),
    click.option(
        "--speed",
        type=float,
        help="For a table: km (or x/y units) per hour. Costs and the budget are then minutes.",
    ),
    click.option(
        "--costs",
        type=click.Path(dir_okay=False, path_type=Path),
        help="For a table: your own matrix of costs, from each row's place to each column's.",
    ),
]


def read_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
