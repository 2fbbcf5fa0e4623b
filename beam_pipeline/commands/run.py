"""`aspectmill run`."""

import functools
import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from beam_pipeline.commands.options import model_options

if TYPE_CHECKING:
    from model_server.choice import ModelChoice

_BEAM_OPTIONS = "aspectmill.beam_options"


class _WithBeamOptions(click.Command):
    """click would take what follows `--` for more inputs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta[_BEAM_OPTIONS] = tuple(args[split + 1 :])
        return super().parse_args(ctx, args[:split])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- BEAM OPTIONS]"]


def _readable_format(_ctx: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    try:
        if text:
            datetime.strptime(datetime.now(UTC).strftime(text), text)
    except ValueError, re.error:
        raise click.BadParameter(
            f"{text} has an unknown or a repeated directive. Give one such as %d/%m/%Y."
        ) from None
    return text


_column = functools.partial(click.option, metavar="C")


@click.command(cls=_WithBeamOptions)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="DIR", help="The folder for the tables.")
@_column("--text-column", "text_columns", multiple=True, help="The review text. Repeatable.")
@_column("--pros-column", help="Text whose findings are all positive.")
@_column("--cons-column", help="Text whose findings are all negative.")
@_column("--id-column", help="A true key: a changed record replaces the stored one.")
@_column("--product-column", help="What is reviewed.")
@_column("--time-column", help="When it was written.")
@_column("--rating-column", help="The writer's rating.")
@_column("--keep", multiple=True, help="Copy this column into `reviews`. Repeatable.")
@click.option("--source", metavar="NAME", default="default", help="Where the reviews come from.")
@click.option("--product", metavar="NAME", help="The product of every review in this run.")
@click.option(
    "--rating-scale",
    metavar="MAX",
    type=click.FloatRange(1, min_open=True),
    help="The highest possible rating.",
)
@click.option(
    "--time-format",
    metavar="F",
    callback=_readable_format,
    help="A strptime format, such as %d/%m/%Y.",
)
@click.option("--encoding", metavar="E", help="The files' encoding, such as cp1252.")
@model_options
@click.option(
    "--workers", metavar="N", type=click.IntRange(1), help="Processes. One per core by default."
)
@click.option(
    "--max-rejects",
    metavar="SHARE",
    type=click.FloatRange(0, 1),
    default=0.05,
    show_default=True,
    help="Past this share of rejected records, the run fails and commits nothing.",
)
@click.option("--dry-run", is_flag=True, help="Show columns, samples and counts. Write nothing.")
@click.option("--rebuild", is_flag=True, help="Analyse the reviews stored in DIR again too.")
def run(
    inputs: tuple[str, ...],
    output: str | None,
    model: ModelChoice,
    source: str,
    workers: int | None,
    max_rejects: float,
    dry_run: bool,
    rebuild: bool,
    **reading: Any,
) -> None:
    """Mine files of reviews into Parquet tables.

    INPUT is a file, a folder or a glob. INPUT and DIR may be s3:// or gs:// URLs. Columns that
    are not named are found from their headers.
    """
    if not (output or dry_run):
        raise click.UsageError("Missing option '-o' / '--output'. Only --dry-run can do without.")

    from beam_pipeline.job.preview import preview
    from beam_pipeline.job.run import run as run_job
    from beam_pipeline.job.spec import Job
    from beam_pipeline.reading.records import ReadOptions
    from model_server.hardware import core_count

    job = Job(
        inputs=inputs,
        output=output or "",
        model=model,
        reading=ReadOptions(**reading),
        source=source,
        workers=workers or core_count(),
        max_rejects=max_rejects,
        rebuild=rebuild,
        dry_run=dry_run,
        beam_options=click.get_current_context().meta[_BEAM_OPTIONS],
    )
    if dry_run:
        preview(job, click.echo)
    else:
        click.echo(run_job(job))
