"""Run a phase: on this machine's cores, or on the runner that the user names."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import apache_beam as beam
import loky
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner
from loky.process_executor import TerminatedWorkerError

from beam_pipeline.job.progress import say
from beam_pipeline.job.spec import Job
from beam_pipeline.process import travel_light
from beam_pipeline.store.folder import Folder
from khgcn_models.errors import AspectmillError, describe

# Beam's local runners download a server or listen on every interface, so ours stands in.
_LOCAL_RUNNERS = ("direct", "switchingdirect", "fnapi")
_ATTEMPTS = 3
_STALL_SECONDS = 900.0  # a managed runner takes minutes to start its workers
_LARGEST_SHARE = 16  # elements in one in-memory pipeline
# Each worker has one core, so its libraries must not start a thread for every core.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"), "1")
_AGAIN = "Finished work is kept, and nothing was committed. Run the same command again"


@dataclass(frozen=True)
class Phase:
    """Only its files tell what is done, so no runner's word is taken for it."""

    transform: Any
    unfinished: Callable[[], Sequence[Any]]  # the elements still to go through the transform
    output: Folder


def execute(phase: Phase, job: Job) -> None:
    if not (elements := phase.unfinished()):
        return
    if _runner(job.beam_options) not in _LOCAL_RUNNERS:
        _run_on_cluster(phase, elements, job.beam_options)
    elif job.workers == 1 or len(elements) == 1:
        _run_in_memory(phase.transform, elements, job.beam_options)
    else:
        _run_on_cores(phase, elements, job)
    if phase.unfinished():
        raise AspectmillError(
            f"The runner ended with work missing from {phase.output.url}. {_AGAIN}, with an "
            "output folder that every worker shares, such as a bucket."
        )


def _runner(options: Sequence[str]) -> str:
    runner: str = PipelineOptions(list(options)).view_as(StandardOptions).runner or "direct"
    return runner.rpartition(".")[2].lower().removesuffix("runner")


def _completed(options: Sequence[str]) -> list[str]:
    """Beam knows Dask's runner only by its full name, and would give one worker 128 units."""
    if _runner(options) != "dask":
        return list(options)
    if not find_spec("distributed"):
        raise AspectmillError("Dask is not installed. Run: pip install 'apache-beam[dask]'")
    given = {option.partition("=")[0] for option in options}
    if given.isdisjoint({"--dask_client_address", "--dask_scheduler_file"}):
        # Dask would start a cluster of its own, with a dashboard open to the network.
        raise AspectmillError(
            "DaskRunner needs a scheduler, for example: --dask_client_address=tcp://HOST:8786. "
            "To use this machine's cores, leave out --runner."
        )
    is_split = not given.isdisjoint({"--dask_npartitions", "--dask_partition_size"})
    runner = "--runner=apache_beam.runners.dask.dask_runner.DaskRunner"
    return [*options, runner] if is_split else [*options, runner, "--dask_partition_size=1"]


def _run_on_cluster(phase: Phase, elements: Sequence[Any], options: Sequence[str]) -> None:
    ended: Future[None] = Future()

    def follow() -> None:
        try:
            ended.set_result(result.wait_until_finish())
        except BaseException as error:
            ended.set_exception(error)

    with _plain_errors():
        pipeline = beam.Pipeline(options=PipelineOptions(_completed(options)))
        pipeline | "Units" >> beam.Create(elements) | phase.transform
        result = pipeline.run()
        threading.Thread(target=follow, daemon=True).start()
        try:
            _await([ended], phase)
        except BaseException:
            with suppress(Exception):  # the cluster may be what failed
                result.cancel()
            raise
        finally:
            if client := getattr(result, "client", None):  # Dask's runner leaves it open
                client.close()


def _run_on_cores(phase: Phase, elements: Sequence[Any], job: Job) -> None:
    deaths = 0
    while elements:
        workers = min(job.workers, len(elements))
        pool = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        try:
            tasks = [
                pool.submit(_run_in_memory, phase.transform, share, job.beam_options)
                for share in _shares(elements, workers)
            ]
            _await(tasks, phase)
            return
        except TerminatedWorkerError:
            say("A worker process died.")
        finally:
            pool.shutdown(kill_workers=True)
        before, elements = elements, phase.unfinished()
        deaths = deaths + 1 if len(elements) == len(before) else 1
        if deaths == _ATTEMPTS:
            raise AspectmillError(
                f"A worker process died {_ATTEMPTS} times in a row, perhaps for want of memory. "
                f"{_AGAIN}, with fewer --workers."
            )


def _await(tasks: list[Future[None]], phase: Phase) -> None:
    """A cluster that has lost its workers waits for ever, and so would a frozen process."""
    written = phase.output.names()
    while tasks:
        done, waiting = wait(tasks, _STALL_SECONDS, FIRST_EXCEPTION)
        for task in done:
            task.result()
        tasks, before = list(waiting), written
        if tasks and (written := phase.output.names()) == before:
            raise AspectmillError(
                f"No worker has finished anything for {_STALL_SECONDS / 60:g} minutes. {_AGAIN}, "
                f"once workers are running and can write to {phase.output.url}."
            )


def _shares(elements: Sequence[Any], workers: int) -> Iterator[Sequence[Any]]:
    """Large shares first, to start few pipelines. Small ones last, so that workers end together."""
    start = 0
    while start < len(elements):
        size = min(max((len(elements) - start) // (2 * workers), 1), _LARGEST_SHARE)
        yield elements[start : start + size]
        start += size


def _start_worker(driver: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    travel_light()

    def leave_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere, a process keeps its dead parent's id
        threading.Thread(target=leave_with_driver, daemon=True).start()


def _run_in_memory(transform: Any, elements: Sequence[Any], options: Sequence[str]) -> None:
    # Beam logs a traceback for each error that it then raises.
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)
    # The last of a repeated option counts. Any other mode would open a port.
    in_memory = [*options, "--direct_running_mode=in_memory", "--direct_num_workers=1"]
    with _plain_errors():
        pipeline = beam.Pipeline(FnApiRunner(), PipelineOptions(in_memory))
        pipeline | "Units" >> beam.Create(elements, reshuffle=False) | transform
        pipeline.run().wait_until_finish()


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Beam adds the step's name to an error, and each runner raises types of its own."""
    try:
        yield
    except AspectmillError as error:
        raise AspectmillError(str(error).partition(" [while running ")[0]) from None
    except Exception as error:
        raise AspectmillError(
            f"The Beam pipeline failed: {describe(error)}.\n{_AGAIN}, once that is mended."
        ) from None
