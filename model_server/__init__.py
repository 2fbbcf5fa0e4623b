"""Running a bundle, in process or on Triton."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from model_server.analyzer import Analyzer

__all__ = ["Analyzer"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `serve` does not wait for spaCy.
    if name == "Analyzer":
        from model_server.analyzer import Analyzer

        return Analyzer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
