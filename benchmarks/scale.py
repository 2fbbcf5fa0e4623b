"""Is memory flat in the input's size, and is a night's work quick in a large folder?

    python benchmarks/scale.py [--reviews 2500] [--stored 1000000]

The reviews are generated from a seed. The exit status is 1 if a target is missed.
"""

import csv
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
from measuring import ASPECTMILL, measure, record, results_option

from beam_pipeline.store.change import Change
from beam_pipeline.store.store import Store

THINGS = ("battery", "screen", "waiter", "soup", "room", "delivery", "price", "app", "sound", "bed")
VERDICTS = ("great", "awful", "lovely", "slow", "excellent", "useless", "cheap", "rude", "broken")
SENTENCES = (
    "The {} was {}.",
    "I found the {} really {}, to be honest.",
    "After a month the {} is still {}.",
    "My sister thinks that the {} is {}.",
)
ADDED = 1000


def write_reviews(path: Path, count: int) -> Path:
    chance = random.Random(path.stem)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "product", "date", "rating", "review"])
        for number in range(count):
            text = " ".join(
                chance.choice(SENTENCES).format(chance.choice(THINGS), chance.choice(VERDICTS))
                for _ in range(chance.randint(1, 3))
            )
            date = f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            product = f"P{chance.randrange(200)}"
            rows.writerow([f"{path.stem}-{number}", product, date, chance.randint(1, 5), text])
    return path


def timed_run(reviews: Path, output: Path) -> dict[str, Any]:
    return measure(*ASPECTMILL, "run", reviews, "-o", output, "--workers=2")._asdict()


def multiply(output: Path, total: int) -> int:
    """Copy a folder's rows under new ids until it holds about `total` reviews."""
    store = Store(str(output))
    with store.locked():
        settings = store.settings()
        assert settings
        change = Change(store, settings, "copies")
        with store.database() as database:
            stored = len(database.table("reviews"))
            copies = max(round(total / stored), 1)
            for table in ("aspect_terms", "aspect_categories", "reviews"):
                renamed = f"select {table}.* replace (md5(review_id || copy) as review_id)"
                query = f"{renamed} from range(1, {copies}) as copies(copy), {table}"
                change.add_query(table, database, query)
        change.commit()
    return stored * copies


@click.command(help=__doc__)
@click.option("--reviews", default=2500, help="The smaller input. The larger is ten times this.")
@click.option("--stored", default=1_000_000, help="The reviews in the folder that is added to.")
@results_option("scale")
def main(reviews: int, stored: int, results: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        small, large = (
            {"reviews": n} | timed_run(write_reviews(folder / f"{n}.csv", n), folder / str(n))
            for n in (reviews, 10 * reviews)
        )
        grown = folder / str(10 * reviews)
        night = {"stored": multiply(grown, stored), "added": ADDED}
        night |= timed_run(write_reviews(folder / "night.csv", ADDED), grown)
    growth = large["peak_mib"] / small["peak_mib"] - 1
    targets = {
        "peak under 2 GiB": max(run["peak_mib"] for run in (small, large, night)) < 2048,
        "growth at most 25%": growth <= 0.25,
        "night under 30 seconds": night["seconds"] < 30,
    }
    figures = {"small": small, "large": large, "growth": round(growth, 3), "night": night}
    record(results, figures | {"targets": targets})
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
