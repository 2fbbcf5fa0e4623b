"""Readers, Beam transforms, the table store and the command line."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beam_pipeline.transforms import MineAspects

__all__ = ["MineAspects"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for Beam.
    if name == "MineAspects":
        from beam_pipeline.transforms import MineAspects

        return MineAspects
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
