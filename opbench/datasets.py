"""Named test sets and their reference values, found through the `opbench.datasets` entry points."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import islice
from typing import Literal

from opbench.dataset_files import DatasetFile
from opbench.errors import InputError, unknown_name
from opbench.instance import Instance


@dataclass(frozen=True)
class Reference:
    value: float
    kind: Literal["optimal", "best_known"]
    source: str
    bound: float | None = None
    """A proved upper bound on the optimum, where one is known."""


@dataclass(frozen=True)
class PublishedFigure:
    method: str
    mean_prize: float
    instances: int
    citation: str


@dataclass(frozen=True)
class Dataset:
    """What an entry point names. Making one does no work: its functions do, when asked."""

    summary: str
    citation: str
    size: int
    instances: Callable[..., Iterable[Instance]]
    """Takes any of `parameters` as whole numbers, by keyword."""
    references: Callable[[int | None], Mapping[str, Reference]] = lambda n: {}
    """The stored values by `reference_key`: of the instances with `n` vertices, or else of all."""
    parameters: tuple[str, ...] = ()
    checksum: str = ""
    """Of a set that is generated. Each of `files` has its own."""
    files: Callable[..., list[DatasetFile]] = lambda: []
    """What must be fetched first. Takes the same parameters as `instances`."""
    figures: tuple[PublishedFigure, ...] = ()


def load_dataset(name: str, count: int | None = None) -> list[Instance]:
    """The first `count` instances of a set, such as `kool-dist-50` or `oplib:gen=2:max_n=400`."""
    if count is not None and count < 1:
        raise InputError(f"the count is {count}, but must be at least 1")
    dataset, parameters = select(name)
    instances = list(
        islice(dataset.instances(**parameters), min(count or dataset.size, dataset.size))
    )
    if not instances:
        raise InputError(f"dataset {name!r} selects no instance")
    return instances


def find_reference(instance: Instance) -> Reference | None:
    """The stored value of this very problem, whatever its name or its file."""
    references = _references(instance.n)
    return references.get(reference_key(instance)) if references else None


def reference_key(instance: Instance) -> str:
    return instance.fingerprint[:16]


def published_figures(dataset: str) -> list[PublishedFigure]:
    """Other people's means on the whole of a set. Any other name has none."""
    return list(_load(dataset).figures) if dataset in _entry_points() else []


def list_datasets() -> dict[str, Dataset]:
    return {name: _load(name) for name in _entry_points()}


def dataset_files(*names: str) -> list[DatasetFile]:
    """The files that these datasets need, or that all do."""
    selections = map(select, names or _entry_points())
    files = (file for dataset, parameters in selections for file in dataset.files(**parameters))
    return list(dict.fromkeys(files))


def select(text: str) -> tuple[Dataset, dict[str, int]]:
    """Split `oplib:gen=2` into the dataset and its parameters."""
    name, *pairs = text.strip().split(":")
    if name not in _entry_points():
        raise unknown_name("dataset", name, _entry_points())
    dataset = _load(name)
    parameters: dict[str, int] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        if key not in dataset.parameters:
            raise unknown_name(f"{name} parameter", key, dataset.parameters)
        if key in parameters or not value.isdecimal():
            raise InputError(f"dataset {text!r}: give {key} once, as a whole number, like {key}=2")
        parameters[key] = int(value)
    return dataset, parameters


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="opbench.datasets")}


def _load(name: str) -> Dataset:
    try:
        dataset = _entry_points()[name].load()
    except Exception as error:
        raise InputError(f"dataset {name} failed to load: {error!r}") from error
    if not isinstance(dataset, Dataset):
        raise InputError(f"dataset {name} must be an opbench.datasets.Dataset")
    return dataset


@cache
def _references(n: int) -> dict[str, Reference]:
    return {
        key: reference
        for dataset in list_datasets().values()
        for key, reference in dataset.references(n).items()
    }
