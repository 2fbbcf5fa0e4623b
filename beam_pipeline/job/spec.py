"""What a run was asked to do."""

from dataclasses import dataclass

from beam_pipeline.reading.records import ReadOptions
from model_server.choice import ModelChoice


@dataclass(frozen=True)
class Job:
    inputs: tuple[str, ...]
    output: str  # may be empty in a dry run
    model: ModelChoice
    reading: ReadOptions
    source: str
    workers: int
    max_rejects: float
    rebuild: bool
    dry_run: bool
    beam_options: tuple[str, ...]
