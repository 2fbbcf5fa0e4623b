"""Time every way of calling aspectmill, on small, large and awkward inputs.

    python benchmarks/interfaces.py --data DATA

Each figure is a process of its own, so it includes start-up.
"""

import gzip
import json
import random
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd
from measuring import ASPECTMILL, measure, record, results_option
from workload import sample, word_count, write_jsonl

from khgcn_models.labelled import read_rows

TEXTS = "import json, sys; texts = [json.loads(line)['text'] for line in open(sys.argv[1])]\n"
ANALYZER = "from model_server import Analyzer; Analyzer(sys.argv[2]).analyze_many(texts)"
MINE_ASPECTS = """
import apache_beam as beam
from beam_pipeline import MineAspects
with beam.Pipeline("FnApiRunner") as pipeline:
    pipeline | beam.Create(texts) | MineAspects(sys.argv[2])
"""
# A rerun reads no findings, so its folder is filled without the ten minutes of mining.
STORE_UNMINED = """
from beam_pipeline.cli import main
from beam_pipeline.job import mine
mine.status_of = lambda *_: "not_english"
main()
"""
WRITERS: dict[str, Callable[[pd.DataFrame, Path], Any]] = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "json": lambda table, path: table.to_json(path, orient="records"),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "xml": lambda table, path: table.rename(columns={"review": "text"})[["id", "text"]].to_xml(
        path, index=False, root_name="sentences", row_name="sentence", parser="etree"
    ),
    "txt": lambda table, path: path.write_text("\n".join(table.review.str.replace("\n", " "))),
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1)
@click.option("--data", type=click.Path(path_type=Path), required=True)
@results_option("interfaces")
def main(parts: tuple[str, ...], data: Path, results: Path) -> None:
    figures = json.loads(results.read_text()) if parts and results.exists() else {}
    for part in (small_work, mining, readers, growth):
        if not parts or part.__name__ in parts:
            with tempfile.TemporaryDirectory() as scratch:
                figures[part.__name__] = part(data, Path(scratch))
    record(results, figures)


def export(texts: list[str]) -> pd.DataFrame:
    chance = random.Random(0)
    return pd.DataFrame(
        {
            "id": number,
            "product": f"P{chance.randrange(200)}",
            "date": f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "rating": chance.randint(1, 5),
            "review": text,
        }
        for number, text in enumerate(texts)
    )


def small_work(data: Path, folder: Path) -> dict[str, float]:
    """Seconds, each the median of three."""

    def median(arguments: Callable[[int], list[Any]]) -> float:
        return statistics.median(measure(*ASPECTMILL, *arguments(n)).seconds for n in range(3))

    def exported_again(_: int) -> list[Any]:
        known.touch()
        return rerun

    few, known = folder / "few.csv", folder / "known.csv"
    export(sample(data, 100)).to_csv(few, index=False)
    export(sample(data, 100_000)).to_csv(known, index=False)
    rerun = ["run", known, "-o", folder / "known"]
    unmined = measure(sys.executable, "-c", STORE_UNMINED, *rerun, "--workers=1")
    return {
        "store_100000_unmined_on_one_core": unmined.seconds,
        "help": median(lambda n: ["--help"]),
        "analyze": median(lambda n: ["analyze", "The soup was lovely, but the waiter was rude."]),
        "run_100": median(lambda n: ["run", few, "-o", folder / str(n)]),
        "query_100": median(lambda n: ["query", folder / "0", "from category_summary"]),
        "report_100": median(lambda n: ["report", folder / "0"]),
        "rerun_100000_unchanged": median(lambda n: rerun),
        "rerun_100000_exported_again": median(exported_again),
        "query_100000": median(
            lambda n: [
                "query",
                folder / "known",
                "select product, count(*) from reviews group by 1",
            ]
        ),
    }


def long_reviews(reviews: list[str], words: int) -> list[str]:
    count = max(word_count(reviews) // words, 1)
    return [" ".join(reviews[i::count]) for i in range(count)]


def mining(data: Path, folder: Path) -> dict[str, Any]:
    """Words a second on about 100,000 words."""
    reviews = sample(data, 1600, "[!t]*", seed=1)
    rows = read_rows(data / "labelled/general.train.jsonl.gz")
    topics = Counter(topic.category for row in rows for topic in row.topics or ())
    workloads = {
        "reviews": (reviews, "general"),
        "tweets": (sample(data, 5500, "tweets*", seed=1), "general"),
        "reviews_of_10000_words": (long_reviews(reviews, 10_000), "general"),
        "100_categories": (reviews, ",".join(name for name, _ in topics.most_common(100))),
    }
    figures: dict[str, Any] = {}
    for name, (texts, scheme) in workloads.items():
        file, output = write_jsonl(folder / f"{name}.jsonl", texts), folder / name
        commands = {
            "run": [*ASPECTMILL, "run", file, "-o", output, "--categories", scheme],
            "predict": [*ASPECTMILL, "predict", file, "--categories", scheme],
            "Analyzer": [sys.executable, "-c", TEXTS + ANALYZER, file, scheme],
            "MineAspects": [sys.executable, "-c", TEXTS + MINE_ASPECTS, file, scheme],
        }
        figures[name] = {"words": word_count(texts)} | {
            interface: round(word_count(texts) / measure(*command).seconds)
            for interface, command in commands.items()
        }
        query = ["query", output, "from category_summary"]
        figures[name]["query_seconds"] = measure(*ASPECTMILL, *query).seconds
        figures[name]["report_seconds"] = measure(*ASPECTMILL, "report", output).seconds
    return figures


def readers(data: Path, folder: Path) -> dict[str, int]:
    """Reviews a second through `run --dry-run`, which reads and plans but does not mine."""
    table = export([text for text in sample(data, 30_000) if text.isprintable()])
    figures = {}
    for suffix, write in WRITERS.items():
        write(table, file := folder / f"reviews.{suffix}")
        figures[suffix] = round(len(table) / measure(*ASPECTMILL, "run", file, "--dry-run").seconds)
    return figures


def growth(data: Path, folder: Path) -> dict[str, Any]:
    """Seconds at two sizes, to show that time grows no faster than the input."""
    tweets, figures = export(sample(data, 5000, "tweets*")), {}
    for count in (1000, 5000):
        (files := folder / f"files{count}").mkdir()
        for n in range(count):
            tweets[n : n + 1].to_csv(files / f"{n}.csv", index=False)
        run = measure(*ASPECTMILL, "run", files, "-o", folder / f"out{count}")
        figures[f"run_{count}_files_of_one_tweet"] = run.seconds
    tweets.to_csv(folder / "one.csv", index=False)
    run = measure(*ASPECTMILL, "run", folder / "one.csv", "-o", folder / "out")
    figures["run_5000_tweets_in_one_file"] = run.seconds
    with gzip.open(data / "labelled/general.train.jsonl.gz", "rt") as lines:
        rows = list(lines)
    for count in (100, 400):
        (folder / "rows.jsonl").write_text("".join(random.Random(0).sample(rows, count)))
        options = ["--data", folder, "--set", 'sources = [{ files = ["rows.jsonl"] }]']
        train = measure(*ASPECTMILL, "train", "fine-tune", "-o", folder / f"b{count}", *options)
        figures[f"fine_tune_{count}_rows"] = train.seconds
    return figures


if __name__ == "__main__":
    main()
