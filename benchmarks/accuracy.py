"""Score the shipped model on names and a domain that it was not trained on, and fine-tune it.

python benchmarks/accuracy.py --data DATA
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import click
from measuring import record, results_option

from khgcn_models.aspects import normalize
from khgcn_models.bundle import SHIPPED
from khgcn_models.evaluation import evaluate, predict
from khgcn_models.labelled import LabelledCategory, Row, read_rows
from khgcn_models.scheme import Scheme, load_scheme
from khgcn_models.scoring import category_scores
from khgcn_models.training.recipe import load_recipe
from khgcn_models.training.train import train
from model_server.choice import ModelChoice, load_miner

HELD_OUT = Path(__file__).with_name("held_out_names.toml")
SCHEMES = ("oats_coursera", "mabsa_sight", "acosi_shoes", "mams-acsa_restaurant")
DOMAIN, CORRECTED = "oats_coursera", 300


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), required=True, help="Holds labelled/.")
@click.option("--model", type=click.Path(path_type=Path), default=SHIPPED)
@click.option("--split", type=click.Choice(["dev", "test"]), default="test", show_default=True)
@results_option("accuracy")
def main(data: Path, model: Path, split: str, results: Path) -> None:
    def rows(name: str, part: str = split) -> list[Row]:
        return list(read_rows(data / "labelled" / f"{name}.{part}.jsonl.gz"))

    described = load_scheme(str(HELD_OUT))
    topical = [by_topic(row, described) for row in rows("general")]
    figures: dict[str, Any] = {
        "held_out_names": named(model, topical, dict.fromkeys(described, "")),
        "held_out_names_described": named(model, topical, described),
        "unseen_schemes": {name: named(model, rows(name), own(rows(name))) for name in SCHEMES},
    }

    corrected = rows(DOMAIN, "train")[:: len(rows(DOMAIN, "train")) // CORRECTED][:CORRECTED]
    scheme = own(corrected + rows(DOMAIN))
    with tempfile.TemporaryDirectory() as scratch:
        seconds = fine_tune(model, corrected, scheme, Path(scratch))
        figures["fine_tuning"] = {"seconds": seconds} | {
            when: {
                DOMAIN: headline(bundle, rows(DOMAIN), scheme),
                "general": headline(bundle, rows("general"), load_scheme()),
            }
            for when, bundle in (("before", model), ("after", Path(scratch, "tuned")))
        }
    record(results, figures)


def by_topic(row: Row, scheme: Scheme) -> Row:
    """A topic counts under each name that is one of its words. Synonyms count as errors."""
    labels = [
        LabelledCategory(category=name, polarity=topic.polarity)
        for topic in row.topics or ()
        for name in scheme
        if normalize(name) in map(normalize, topic.category.split())
    ]
    return row.model_copy(update={"categories": labels})


def own(rows: list[Row]) -> Scheme:
    return dict.fromkeys(sorted({c.category for row in rows for c in row.categories or ()}), "")


def named(model: Path, rows: list[Row], scheme: Scheme) -> dict[str, float]:
    miner = load_miner(ModelChoice(tuple(scheme.items()), (model,)))
    return category_scores(rows, list(predict(miner, rows)))


def headline(model: Path, rows: list[Row], scheme: Scheme) -> dict[str, float]:
    scores = evaluate(load_miner(ModelChoice(tuple(scheme.items()), (model,))), rows).scores
    return {name: scores[name]["f1"] for name in ("term_polarity", "category_polarity")}


def fine_tune(model: Path, rows: list[Row], scheme: Scheme, folder: Path) -> int:
    (folder / "rows.jsonl").write_text("".join(row.model_dump_json() + "\n" for row in rows))
    changes = [
        f"start = {json.dumps(str(model))}",
        f"categories = {json.dumps(','.join(scheme))}",
        'sources = [{ files = ["rows.jsonl"] }]',
    ]
    started = time.perf_counter()
    train(load_recipe("fine-tune", changes), folder, folder / "tuned")
    return round(time.perf_counter() - started)


if __name__ == "__main__":
    main()
