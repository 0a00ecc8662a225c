import click


@click.command("report")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--out",
    metavar="DIR",
    help="Where to write.  [default: the run's folder; for several, a new one in reports/runs]",
)
def report_command(folders: tuple[str, ...], out: str | None) -> None:
    """Rebuild or combine reports, and export their tables and figures."""
    from opbench.reporting.rebuild import report

    page = report(*folders, out=out, summary=True)
    click.echo(f"Report: {page}")
    click.echo(f"LaTeX and Markdown: {page.with_name('tables')}")
    click.echo(f"PDF and SVG: {page.with_name('figures')}")
