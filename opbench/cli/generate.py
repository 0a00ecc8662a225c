from pathlib import Path
from typing import Any

import click

from opbench.cli.sizes import sizes
from opbench.errors import InputError


@click.command("generate")
@click.option("--family", help="The kind of random instance; see `opbench list`.  [default: paper]")
@click.option("--n", type=sizes, metavar="N[,N...]", help="The sizes.  [default: 20]")
@click.option(
    "--count", type=int, help="Instances of each size.  [default: 30, or a whole dataset]"
)
@click.option("--seed", type=int, help="Instance k depends on this and k alone.  [default: 0]")
@click.option("--budget-scale", type=float, help="Multiplies each budget.  [default: 1]")
@click.option("--dataset", metavar="NAME", help="Write a named dataset, not random instances.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["json", "oplib", "kool", "rl4co"]),
    help="[default: by the suffix of --out, else json]",
)
@click.option(
    "--scale",
    type=float,
    help="Multiply by this and round to whole numbers, for programs that read only integers.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="instances",
    help="A folder, or a file that ends in .json, .oplib, .pkl or .npz.",
)
def generate_command(
    family: str | None,
    n: list[int] | None,
    count: int | None,
    seed: int | None,
    budget_scale: float | None,
    dataset: str | None,
    file_format: str | None,
    scale: float | None,
    out: Path,
) -> None:
    """Write instances to files, for opbench or for other programs."""
    from opbench.datasets import load_dataset
    from opbench.formats.writing import in_whole_numbers, write
    from opbench.generators import DEFAULT_COUNT, generate

    recipe = {"family": family, "n": n, "seed": seed, "budget_scale": budget_scale}
    given: dict[str, Any] = {name: value for name, value in recipe.items() if value is not None}
    if dataset is None:
        instances = generate(count=DEFAULT_COUNT if count is None else count, **given)
    elif given:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} does not apply to a --dataset")
    else:
        instances = load_dataset(dataset, count)
    if scale is not None:
        instances = [in_whole_numbers(instance, scale) for instance in instances]
    files = write(instances, out, file_format)
    plural = "s" * (len(instances) > 1)
    click.echo(
        f"Wrote {len(instances):,} instance{plural} to {files[0] if len(files) == 1 else out}"
    )
