import click


@click.command("list")
def list_command() -> None:
    """Show the installed solvers with their parameters, and the families, datasets and studies."""
    from opbench.datasets import list_datasets
    from opbench.generators import FAMILIES
    from opbench.registry import list_solvers
    from opbench.studies import list_studies

    page = click.HelpFormatter(max_width=120)
    with page.section("Solvers"):
        page.write_dl(list(list_solvers().items()))
    with page.section("Families"):
        page.write_text(", ".join(FAMILIES))
    with page.section("Datasets"):
        page.write_dl([(name, dataset.summary) for name, dataset in list_datasets().items()])
    with page.section("Studies"):
        page.write_dl(list(list_studies().items()))
    click.echo(page.getvalue(), nl=False)
