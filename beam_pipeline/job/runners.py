"""Apply a transform to units of work: on this machine's cores, or on the user's runner."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import Any

import apache_beam as beam
import loky
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner

from khgcn_models.errors import AspectmillError

_ATTEMPTS = 3
_LARGEST_SHARE = 16  # elements in one in-memory pipeline
# Each worker has one core, so its libraries must not start a thread for every core.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"), "1")


def execute(
    transform: Any, unfinished: Callable[[], Sequence[Any]], workers: int, options: Sequence[str]
) -> None:
    """Run the transform over `unfinished()`, which is asked again after a worker has died."""
    if not (elements := unfinished()):
        return
    if workers == 1 or len(elements) == 1 or names_runner(options):
        _run_pipeline(transform, elements, options)
        return
    for _ in range(_ATTEMPTS):
        try:
            _run_pool(transform, elements, min(workers, len(elements)), options)
        except loky.BrokenProcessPool:
            if elements := unfinished():
                continue
        return
    raise AspectmillError(
        f"A worker process died {_ATTEMPTS} times, perhaps for want of memory. Finished work is "
        "kept: run the same command again, with fewer --workers."
    )


def names_runner(options: Sequence[str]) -> bool:
    """Beam's local runners download a server or listen on every interface, so ours stands in."""
    runner = PipelineOptions(list(options)).view_as(StandardOptions).runner or "direct"
    return runner.lower().removesuffix("runner") not in ("direct", "fnapi")


def _run_pool(
    transform: Any, elements: Sequence[Any], workers: int, options: Sequence[str]
) -> None:
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, env=_ONE_THREAD)
    try:
        shares = _shares(elements, workers)
        for done in as_completed(
            [pool.submit(_run_pipeline, transform, s, options) for s in shares]
        ):
            done.result()
    finally:
        pool.shutdown(kill_workers=True)


def _shares(elements: Sequence[Any], workers: int) -> Iterator[Sequence[Any]]:
    """Large shares first, to start few pipelines. Small ones last, so that workers end together."""
    start = 0
    while start < len(elements):
        size = min(max((len(elements) - start) // (2 * workers), 1), _LARGEST_SHARE)
        yield elements[start : start + size]
        start += size


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    # spaCy loads torch wherever it is installed, which would cost each worker 200 MB for nothing.
    sys.modules["torch"] = None  # type: ignore[assignment]
    driver = os.getppid()

    def leave_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=leave_with_driver, daemon=True).start()


def _run_pipeline(transform: Any, elements: Sequence[Any], options: Sequence[str]) -> None:
    runner = None if names_runner(options) else FnApiRunner()
    if runner:
        # Beam logs a traceback for each error that it then raises.
        logging.getLogger("apache_beam").setLevel(logging.CRITICAL)
    pipeline = beam.Pipeline(runner, PipelineOptions(list(options)))
    # The shuffle spreads a few small elements over a cluster's workers.
    pipeline | "Units" >> beam.Create(elements, reshuffle=runner is None) | transform
    try:
        pipeline.run().wait_until_finish()
    except AspectmillError as error:
        raise AspectmillError(str(error).partition(" [while running ")[0]) from None
