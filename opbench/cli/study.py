from pathlib import Path
from typing import Any

import click

from opbench.cli.sizes import sizes


@click.command("study")
@click.argument("name")
@click.option("--out", type=Path, help="A new folder.  [default: one in reports/runs]")
@click.option("--count", type=click.IntRange(min=1), help="Instances or repetitions per setting.")
@click.option("--n", type=sizes, metavar="LIST", help="The sizes to study, as in 20,50.")
@click.option("--minutes", type=float, help="The length of each training run, in study lambda.")
@click.option("--seed", default=0)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
def study_command(name: str, **options: Any) -> None:
    """Run a study, such as paper, lambda or transfer, and write its report."""
    from opbench.studies import study

    results = study(name, **{k: v for k, v in options.items() if v is not None})
    click.echo(f"Report: {Path(results.attrs['folder'], 'report.html')}")
