"""`aspectmill query`."""

import click

from beam_pipeline.commands.terminal import printable
from khgcn_models.errors import AspectmillError

_ROWS_AT_ONCE = 1000


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("sql")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="CSV is safe to open in a spreadsheet. JSON is an array of objects.",
)
def query(folder: str, sql: str, form: str) -> None:
    """Answer SQL over DIR's tables and roll-ups.

    The dialect is DuckDB's. Start with "show tables" and "describe category_summary".
    """
    from beam_pipeline.rollups.formats import FORMATS
    from beam_pipeline.rollups.query import query as ask

    stdout = click.open_file("-", "wb")
    try:
        with ask(folder, sql) as answer:
            pages = iter(lambda: answer.fetchmany(_ROWS_AT_ONCE), [])
            for text in FORMATS[form]([column[0] for column in answer.description], pages):
                shown = _for_terminal(text) if stdout.isatty() else text
                stdout.write(shown.encode())
    except AspectmillError as error:  # DuckDB's messages can quote a review
        raise AspectmillError(_for_terminal(str(error))) from None
    stdout.flush()


def _for_terminal(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
