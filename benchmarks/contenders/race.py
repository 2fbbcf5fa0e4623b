"""A contender's side of `speed.py`. It loads, waits for the others, and only then is timed."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

_seconds: Counter[str] = Counter()


def timed(stage: str, work: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        result = work(*arguments, **options)
        _seconds[stage] += time.perf_counter() - started
        return result

    return run


def race(work: Callable[[list[str]], Any]) -> None:
    texts = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_text().splitlines()]
    work(["The soup was lovely, but the waiter was rude."])
    _seconds.clear()
    print("ready", flush=True)
    input()
    timed("total", work)(texts)
    print(json.dumps(_seconds), flush=True)
