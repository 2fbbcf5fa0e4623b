"""`aspectmill report`."""

from datetime import datetime

import click


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("-o", "--output", metavar="FILE", help="DIR/report.html by default.")
@click.option("--product", metavar="P", help="Only this product's reviews.")
@click.option(
    "--since",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m", "%Y"]),
    help="Only reviews from this UTC day on, such as 2025-03-01 or 2025-03.",
)
@click.option("--by", metavar="COLUMN", help="Compare by source or a kept column, not by product.")
def report(
    folder: str, output: str | None, product: str | None, since: datetime | None, by: str | None
) -> None:
    """Write the findings as one HTML file that works offline, and print its path."""
    from beam_pipeline.report.page import write_report
    from beam_pipeline.report.scope import Scope

    click.echo(write_report(folder, output, Scope(product, since, by)))
