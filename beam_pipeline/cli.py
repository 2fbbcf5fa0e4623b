"""The `aspectmill` command. Exit status: 0 done, 1 failed, 2 wrong call."""

from typing import Any

import click

from beam_pipeline.commands.analyze import analyze
from beam_pipeline.commands.forget import forget
from beam_pipeline.commands.models import evaluate, predict, train
from beam_pipeline.commands.query import query
from beam_pipeline.commands.report import report
from beam_pipeline.commands.run import run
from beam_pipeline.commands.serve import serve
from khgcn_models.errors import AspectmillError, describe


class _PlainErrors(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AspectmillError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as error:
            raise click.ClickException(
                f"{describe(error)}. Check the path, its permissions and the free disk space, "
                "then run the same command again."
            ) from None


@click.group(
    cls=_PlainErrors,
    commands=[run, analyze, query, report, forget, serve, train, predict, evaluate],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="aspectmill")
def main() -> None:
    """Mine reviews and social posts for what people praise and fault."""
