"""Kill a command at seeded points in each phase, and leave each folder as the kill left it.

    killed_runs.py START FOLDER ARGUMENT...

Each run gets a copy of START in FOLDER, named for its point. A point is just before a file is
renamed or removed. The runs are forks of this process, so that the model is loaded only once.
"""

import os
import random
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

sys.modules["torch"] = None  # spaCy would load it for nothing

from beam_pipeline.cli import main  # noqa: E402
from beam_pipeline.job import plan, run  # noqa: E402, F401
from model_server.choice import ModelChoice, load_miner  # noqa: E402

POINTS = {"stage": 1, "plan": 1, "mine": 1, "prepare": 1, "commit": 4}
MARKS = {"/staged/": "stage", "/units/": "plan", "/mined/": "mine", "/commit/": "prepare"}


def fork(output, on_step):
    shutil.copytree(start, output)
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def audit(event, values):
        if event in ("os.rename", "os.remove") and not str(values[0]).endswith("partial"):
            on_step("commit")
        elif event == "os.rename":
            on_step(next((phase for mark, phase in MARKS.items() if mark in values[1]), None))

    sys.addaudithook(audit)
    main([*arguments, "-o", str(output), "--workers=1"], standalone_mode=False)
    os._exit(0)


def note(phase):
    with log.open("a") as file:
        print(phase, file=file)


def kill_at(point):
    steps = iter(range(point + 1))
    return lambda _: next(steps) == point and os.kill(os.getpid(), signal.SIGKILL)


start, folder, *arguments = sys.argv[1:]
plan._UNIT_CHARACTERS = 1500
load_miner(replace(ModelChoice.of(), cores=1))
log = Path(folder, "steps")
assert fork(Path(folder, "whole"), note) == 0
phases, chance = log.read_text().split(), random.Random(4)
for phase, count in POINTS.items():
    points = [point for point, name in enumerate(phases) if name == phase]
    for part in range(count):  # one from each stretch, and never before a phase's first file
        point = chance.choice(points[1:][part * len(points) // count :][: len(points) // count])
        assert fork(Path(folder, f"killed-{phase}-{point}"), kill_at(point)) == -signal.SIGKILL
