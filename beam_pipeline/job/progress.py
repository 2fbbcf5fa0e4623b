"""Progress on stderr: a bar on a terminal, and plain lines in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

from khgcn_models.errors import AspectmillError

_LOG_SECONDS = 15
_FORMAT = "{n:,}/{total:,} reviews, {rate_noinv_fmt}, {remaining} left"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def watching(count_done: Callable[[], int], total: int) -> Iterator[None]:
    """Progress is read from the finished files, so it is the same on every runner."""
    at_start, started, stopped = count_done(), time.monotonic(), threading.Event()
    bar = tqdm(
        total=total,
        initial=at_start,
        unit="",
        smoothing=0,
        bar_format="Mining {percentage:3.0f}% |{bar}| " + _FORMAT,
        disable=not sys.stderr.isatty(),
    )

    def show() -> None:
        done, elapsed = count_done(), time.monotonic() - started
        if bar.disable:
            line = "Mined " + _FORMAT
            say(tqdm.format_meter(done, total, elapsed, unit="", bar_format=line, initial=at_start))
        else:
            bar.update(done - bar.n)

    def watch() -> None:
        pause = shortest = _LOG_SECONDS if bar.disable else 0.5
        while not stopped.wait(pause):
            before = time.monotonic()
            with suppress(AspectmillError):  # the run itself reports a lost bucket
                show()
            pause = max(shortest, 50 * (time.monotonic() - before))  # listing a large job is slow

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopped.set()
        watcher.join()
        with bar, suppress(AspectmillError):
            show()
