from pathlib import Path
from typing import Any

import click

from opbench.cli.sizes import sizes


@click.command("train")
@click.argument("solver")
@click.option("--out", type=Path, required=True, help="The run's folder. Give it again to resume.")
@click.option("--minutes", type=float, help="The length of the whole run.  [default: 10]")
@click.option("--rounds", type=int, help="That length in rounds, which repeats exactly.")
@click.option("--time-limit", type=float, help="Pause after about this many seconds.")
@click.option("--mix", help="The instances: small (for an LSTM) or broad (for attention).")
@click.option("--family", help="Train on one family, not on a mix.")
@click.option("--n", type=sizes, metavar="LIST", help="Train on these sizes only, as in 20,50.")
@click.option("--teacher", help="Whose routes to imitate: lns (the default) or the model's beam.")
@click.option("--returns", help="Q's targets: rollout (the default), lns or one-step.")
@click.option("--freeze", is_flag=True, default=None, help="Train only a PQN's judge of moves.")
@click.option("--learning-rate", type=float, help="The peak rate.  [default: 0.003]")
@click.option("--round-size", type=float, help="Scales the instances per round.  [default: 1]")
@click.option("--width", type=int, help="Of a new attention encoder.  [default: 64]")
@click.option("--layers", type=int, help="Of a new attention encoder.  [default: 5]")
@click.option("--seed", default=0)
@click.option("--jobs", type=int, help="Cores to use.  [default: all]")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
def train_command(solver: str, out: Path, **options: Any) -> None:
    """Train a learned solver: from scratch, or onward as SOLVER:weights=PATH."""
    from opbench.training import train

    state = train(solver, out, **{k: v for k, v in options.items() if v is not None})
    if state.progress < 1:
        click.echo(f"Paused at {state.progress:.0%}. The same command resumes.", err=True)
    click.echo(state.weights)
