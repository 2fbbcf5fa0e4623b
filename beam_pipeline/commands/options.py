"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from khgcn_models.scheme import DEFAULT_SCHEME

model_option = click.option(
    "--model",
    "models",
    multiple=True,
    metavar="BUNDLE",
    type=click.Path(path_type=Path),
    help="A folder from `aspectmill train`. Repeatable.",
)


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --categories, --model and --triton, and pass them on as one `model`."""

    @click.option(
        "--categories",
        default=DEFAULT_SCHEME,
        show_default=True,
        metavar="SCHEME",
        help="Built-in schemes and new names, with commas between, or a TOML file.",
    )
    @model_option
    @click.option(
        "--triton",
        metavar="HOST:PORT",
        callback=_check_address,
        help="Run the model on this Triton server, over gRPC.",
    )
    @functools.wraps(command)
    def with_model(
        categories: str, models: tuple[Path, ...], triton: str | None, **rest: Any
    ) -> None:
        from model_server.choice import ModelChoice

        command(model=ModelChoice.of(categories, models, triton), **rest)

    return with_model


def _check_address(
    _context: click.Context, _option: click.Parameter, value: str | None
) -> str | None:
    if value is not None and not re.fullmatch(r"[^/\s]+:\d{1,5}", value):
        raise click.BadParameter(f"{value!r} is not a host and a port, such as 127.0.0.1:8001.")
    return value
