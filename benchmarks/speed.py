"""Time the job beside its peers, on real reviews and tweets.

    python benchmarks/speed.py --data DATA

The job is timed from start-up to committed tables. Every other contender runs as one process on
each core, is timed only once it has loaded, and writes nothing.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import psutil
from measuring import ASPECTMILL, measure, record, resident_mib, results_option, spread
from workload import sample, word_count, write_jsonl

from khgcn_models.bundle import open_bundle
from khgcn_models.labelled import read_rows
from model_server.hardware import core_count

CONTENDERS = Path(__file__).with_name("contenders")
WORKLOADS = {"reviews": "[!t]*", "tweets": "tweets*"}
SETFIT_NEEDS = ("setfit[absa]==1.2.0", "torch==2.13.0")
SETFIT_ROWS = 128
PEER_SETTINGS = {"OMP_NUM_THREADS": "1", "TRANSFORMERS_VERBOSITY": "error", "TQDM_DISABLE": "1"}


class Lap(NamedTuple):
    seconds: float
    peak_mib: int
    stages: dict[str, float]  # shares of the time


class Contender(NamedTuple):
    run: Callable[[list[str], Path], Lap]
    share: float  # of the job's texts, so that the slow ones finish too


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), required=True)
@click.option("--texts", "count", default=12_000, show_default=True)
@click.option("--rounds", default=3, show_default=True)
@click.option("--setfit", type=click.Path(path_type=Path), default="out/setfit", show_default=True)
@click.option("--spacy-model", default="en_core_web_sm", help="SetFit's pipeline, or its folder.")
@results_option("speed")
def main(
    data: Path, count: int, rounds: int, setfit: Path, spacy_model: str, results: Path
) -> None:
    python, peer_python = sys.executable, prepare_setfit(setfit.absolute(), data, spacy_model)
    contenders = {
        "job": Contender(job, 1),
        "bare": Contender(partial(peer, python, "bare", []), 0.1),
        "setfit": Contender(partial(peer, peer_python, "setfit_absa", [setfit, spacy_model]), 0.01),
        "bert_pass": Contender(partial(peer, python, "bert_pass", ["16"]), 0.01),
        "bert_pass_unbatched": Contender(partial(peer, python, "bert_pass", ["1"]), 0.005),
    }
    once = {
        "published": Contender(partial(peer, python, "published", [data]), 0.0007),
        "job_with_one_worker": Contender(partial(job, options=("--workers=1",)), 1),
        "job_on_triton": Contender(job_on_triton, 1),
    }
    figures: dict[str, Any] = {"bundle": open_bundle().label}
    for workload, pattern in WORKLOADS.items():
        texts, laps = sample(data, count, pattern), defaultdict(list)
        # Rounds take turns, so that a slow spell of the machine meets every contender.
        turns = [*contenders.items()] * rounds + [*once.items()] * (workload == "reviews")
        for name, contender in turns:
            some = first(texts, contender.share)
            with tempfile.TemporaryDirectory() as scratch:
                lap = contender.run(some, Path(scratch))
            laps[name].append((round(word_count(some) / lap.seconds, 1), word_count(some), lap))
            click.echo(f"{workload}, {name}: {laps[name][-1][0]:,} words/s", err=True)
        figures[workload] = {name: summary(own) for name, own in laps.items()}
    record(results, figures)


def first(texts: list[str], share: float) -> list[str]:
    return texts[: max(round(share * len(texts)), core_count())]


def summary(laps: list[tuple[float, int, Lap]]) -> dict[str, Any]:
    _, words, middle = sorted(laps, key=lambda lap: lap[0])[len(laps) // 2]
    return {
        "words": words,
        "runs": len(laps),
        "words_per_second": spread([rate for rate, *_ in laps]),
        "peak_mib": max(lap.peak_mib for *_, lap in laps),
        "stages": middle.stages,
    }


def job(texts: list[str], scratch: Path, options: tuple[str, ...] = ()) -> Lap:
    reviews = write_jsonl(scratch / "reviews.jsonl", texts)
    return Lap(*measure(*ASPECTMILL, "run", reviews, "-o", scratch / "out", *options), {})


def job_on_triton(texts: list[str], scratch: Path) -> Lap:
    with triton() as (address, server):
        lap = job(texts, scratch, (f"--triton={address}",))
        return lap._replace(peak_mib=lap.peak_mib + resident_mib(server))


@contextmanager
def triton() -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*ASPECTMILL, "serve", f"--grpc-port={port}"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not any("Started GRPCInferenceService" in line for line in server.stderr):
                raise click.ClickException("Triton did not start. Try `aspectmill serve`.")
            yield f"127.0.0.1:{port}", server
        finally:
            server.terminate()


def peer(python: str, name: str, arguments: list[Any], texts: list[str], scratch: Path) -> Lap:
    processes, cores = [], core_count()
    for core in range(cores):
        share = write_jsonl(scratch / f"{core}.jsonl", texts[core::cores])
        command = [python, CONTENDERS / f"{name}.py", share, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes.append(psutil.Popen(command, env=os.environ | PEER_SETTINGS, **pipes))
    if not all("ready\n" in iter(process.stdout.readline, "") for process in processes):
        raise click.ClickException(f"{name} did not start.")
    for process in processes:
        print(file=process.stdin, flush=True)
    peak = 0
    while any(process.poll() is None for process in processes):
        peak = max(peak, sum(map(resident_mib, processes)))
        psutil.wait_procs(processes, 0.25)
    seconds = sum((Counter(json.loads(p.stdout.readline())) for p in processes), Counter())
    # The mean, as if the texts had been shared out perfectly.
    total = seconds.pop("total")
    return Lap(total / cores, peak, {stage: round(s / total, 3) for stage, s in seconds.items()})


def prepare_setfit(folder: Path, data: Path, spacy_model: str) -> str:
    """Install and train it once, and return its Python."""
    python = str(folder / "venv/bin/python")
    if (folder / "polarity").exists():
        return python
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *SETFIT_NEEDS], check=True)
    if not Path(spacy_model).is_dir():
        subprocess.run([python, "-m", "spacy", "download", spacy_model], check=True)
    rows = [
        {"text": row.text, "span": span, "label": term.polarity, "ordinal": before.count(span)}
        for row in read_rows(data / "labelled/semeval14_restaurant.train.jsonl.gz")
        for term in row.terms or ()
        for before, span in [(row.text[: term.start], row.text[term.start : term.end])]
        if term.polarity
    ]
    (folder / "rows.json").write_text(json.dumps(rows[:SETFIT_ROWS]))
    subprocess.run([python, CONTENDERS / "setfit_absa.py", folder, spacy_model], check=True)
    return python


if __name__ == "__main__":
    main()
