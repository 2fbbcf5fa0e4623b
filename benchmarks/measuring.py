"""What every benchmark does: time a command, and record the figures."""

import json
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import click
import psutil

ASPECTMILL = (sys.executable, "-m", "beam_pipeline")


class Cost(NamedTuple):
    seconds: float
    peak_mib: int  # the resident size of all its processes together, sampled as it goes


def measure(*command: str | Path) -> Cost:
    with tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            peak = max(peak, resident_mib(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        seconds = round(time.perf_counter() - started, 2)
        if process.returncode:
            errors.seek(0)
            raise click.ClickException(f"This failed: {command}\n{errors.read()}")
    return Cost(seconds, peak)


def resident_mib(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return sum(p.memory_info().rss for p in (process, *process.children(True))) >> 20
    return 0


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "lowest": min(values), "highest": max(values)}


def results_option(name: str) -> Any:
    default = Path(__file__).with_name("results") / f"{name}.json"
    return click.option("--results", type=click.Path(path_type=Path), default=default)


def record(results: Path, figures: dict[str, Any]) -> None:
    machine = f"{psutil.cpu_count()} cores, {platform.machine()}"
    results.write_text(json.dumps({"machine": machine} | figures, indent=1) + "\n")
    click.echo(results.read_text())
