"""`aspectmill train`, `predict` and `evaluate`."""

import importlib.util
import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from beam_pipeline.commands.options import model_options
from beam_pipeline.commands.terminal import columns
from khgcn_models.errors import AspectmillError

if TYPE_CHECKING:
    from khgcn_models.evaluation import Evaluation
    from model_server.choice import ModelChoice

_PATH = click.Path(path_type=Path)
_TRAINING_NEEDS = ("torch", "transformers", "onnx", "vaderSentiment")
_FIGURES = dict.fromkeys(("f1", "precision", "recall", "accuracy", "macro_f1"), ".1f")
_FIGURES |= {"ece": ".3f", "count": ","}


@click.command()
@click.argument("recipe")
@click.option("-o", "--output", metavar="BUNDLE", type=_PATH, required=True, help="A new folder.")
@click.option(
    "--data",
    metavar="DIR",
    type=_PATH,
    default=".",
    envvar="ASPECTMILL_DATA",
    show_envvar=True,
    help="The folder under which the recipe's files lie. The current one by default.",
)
@click.option(
    "--set",
    "changes",
    metavar="SETTING=VALUE",
    multiple=True,
    help="Change the recipe with a line of TOML, such as network.k=0.2. Repeatable.",
)
def train(recipe: str, output: Path, data: Path, changes: tuple[str, ...]) -> None:
    """Train a bundle from a named recipe or a TOML file.

    If it is stopped, the same command resumes it.
    """
    if missing := [name for name in _TRAINING_NEEDS if not importlib.util.find_spec(name)]:
        raise AspectmillError(
            f"Training needs {', '.join(missing)}. In a clone of aspectmill, run: "
            'pip install ".[train]"'
        )
    from khgcn_models.training.recipe import load_recipe
    from khgcn_models.training.train import train as train_bundle

    click.echo(train_bundle(load_recipe(recipe, changes), data, output))


@click.command()
@click.argument("file", type=_PATH)
@click.option("--given-terms", is_flag=True, help="Judge the rows' own spans, and find no others.")
@model_options
def predict(file: Path, given_terms: bool, model: ModelChoice) -> None:
    """Label JSON Lines rows, and print them in order."""
    from khgcn_models.evaluation import predict as predict_rows
    from khgcn_models.labelled import read_rows
    from model_server.choice import load_miner

    rows = read_rows(file, relabelling=True)
    for row in predict_rows(load_miner(model), rows, given_terms=given_terms):
        click.echo(json.dumps(row.model_dump(exclude_unset=True)))


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one object, keyed by file.")
@model_options
def evaluate(files: tuple[Path, ...], as_json: bool, model: ModelChoice) -> None:
    """Score the model against labelled JSON Lines or SemEval files."""
    from khgcn_models.evaluation import evaluate as score_rows
    from khgcn_models.labelled import read_rows
    from model_server.choice import load_miner

    labelled = {str(file): list(read_rows(file)) for file in files}
    results = {file: score_rows(load_miner(model), rows) for file, rows in labelled.items()}
    for file, (scores, *_) in results.items():
        if "category" not in scores and any(row.categories for row in labelled[file]):
            names = sorted({c.category for row in labelled[file] for c in row.categories or ()})
            hint = f"{file} has categories outside the scheme. To score them: --categories "
            click.echo(hint + repr(",".join(names)), err=True)
        elif not scores:
            raise AspectmillError(f"{file} has no labelled terms or categories to score against.")
    if as_json:
        fields = {file: result._asdict() for file, result in results.items()}
        click.echo(json.dumps({f: v.pop("scores") | v for f, v in fields.items()}, indent=2))
    else:
        click.echo("\n\n".join(f"{file}\n{_shown(result)}" for file, result in results.items()))


def _shown(result: Evaluation) -> str:
    def figures(name: str, scores: dict[str, float]) -> list[str]:
        cells = (format(scores[f], form) if f in scores else "" for f, form in _FIGURES.items())
        return [name, *cells]

    headings = [*list(_FIGURES)[:-1], "labels"]
    by_category = [
        [*figures(name, scores), result.mistaken_for.get(name, "")]
        for name, scores in result.by_category.items()
    ]
    tables = [
        columns(["score", *headings], [figures(*item) for item in result.scores.items()]),
        columns(["category", *headings, "most mistaken for"], by_category),
    ]
    for task, counts in result.confusion.items():
        rows = [[labelled, *map(str, found.values())] for labelled, found in counts.items()]
        tables.append(columns([f"{task} labelled", *(f"found {p}" for p in counts)], rows))
    return "\n\n".join(filter(None, tables))
