"""`aspectmill serve`."""

import functools
from pathlib import Path
from typing import Any

import click

from beam_pipeline.commands.options import model_option

_PORT: dict[str, Any] = {"metavar": "N", "type": click.IntRange(1, 65535)}


@click.command()
@model_option
@click.option("--grpc-port", default=8001, show_default=True, **_PORT)
@click.option("--http-port", help="Also serve HTTP, for health probes.", **_PORT)
@click.option("--metrics-port", help="Also serve Prometheus metrics.", **_PORT)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Triton checks no credentials.",
)
@click.option(
    "--repository",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only write the model repository, for NVIDIA's Triton image on a GPU.",
)
def serve(models: tuple[Path, ...], repository: Path | None, **listening: Any) -> None:
    """Run a Triton server in the foreground.

    It holds the shipped bundle and each --model.
    """
    from model_server.launcher import serve as launch
    from model_server.launcher import write_gpu_repository

    if repository:
        write_gpu_repository(models, repository)
        click.echo(f"Wrote a model repository to {repository}.")
        return
    launch(models, functools.partial(click.echo, err=True), **listening)
