"""Time `aspectmill run` from start-up to committed tables, on reviews drawn at random.

python benchmarks/throughput.py DATA/unlabelled/*.jsonl.gz [--triton HOST:PORT]
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from khgcn_models.labelled import read_rows


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--reviews", default=10_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--triton")
@click.option("--workers")
def main(files: tuple[Path, ...], reviews: int, seed: int, **job: str | None) -> None:
    everything = [row.text for file in sorted(files) for row in read_rows(file)]
    texts = random.Random(seed).sample(everything, reviews)
    words = sum(len(text.split()) for text in texts)
    options = [f"--{name}={value}" for name, value in job.items() if value]
    with tempfile.TemporaryDirectory() as scratch:
        sample = Path(scratch, "reviews.jsonl")
        sample.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [sys.executable, "-m", "beam_pipeline", "run", sample, "-o", f"{scratch}/out"]
        started = time.perf_counter()
        subprocess.run([*command, *options], check=True, stdout=sys.stderr)
        seconds = time.perf_counter() - started
    click.echo(
        f"{reviews:,} reviews, {words:,} words: {seconds:.1f} s, {words / seconds:,.0f} words/s"
    )


if __name__ == "__main__":
    main()
