"""Settings for the processes that aspectmill owns: its command, and the job's workers."""

import atexit
import gc
import sys


def travel_light() -> None:
    # spaCy loads torch wherever it is installed, which would cost 2 s and 200 MB for nothing.
    sys.modules["torch"] = None  # type: ignore[assignment]
    # Python would search the libraries' million objects for cycles again and again as they load.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and once more as it exits
