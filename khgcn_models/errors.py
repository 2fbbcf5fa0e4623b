"""Failures that a user can mend. Their messages give the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class AspectmillError(Exception):
    """Shown to the user as it stands, with no traceback."""


class ServerError(AspectmillError):
    """The model's server, and no review, is at fault."""


@contextmanager
def reworded(failure: str, remedy: str) -> Iterator[None]:
    """For codecs, formats and object stores, each of which raises types of its own."""
    try:
        yield
    except AspectmillError:
        raise
    except Exception as error:
        raise AspectmillError(f"{failure}: {describe(error)}. {remedy}") from error


def describe(error: Exception) -> str:
    """A library's error as part of one sentence."""
    if hasattr(error, "errors"):  # pydantic lists every fault over many lines
        fault = error.errors()[0]
        return ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
