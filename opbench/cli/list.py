import click


@click.command("list")
def list_command() -> None:
    """Show the installed solvers with their parameters, and the instance families."""
    from opbench.generators import FAMILIES
    from opbench.registry import list_solvers

    page = click.HelpFormatter(max_width=120)
    with page.section("Solvers"):
        page.write_dl(list(list_solvers().items()))
    with page.section("Families"):
        page.write_text(", ".join(FAMILIES))
    click.echo(page.getvalue(), nl=False)
