"""Train the papers' recipes and their ablations, and record the scores.

    python benchmarks/papers.py --data DATA khgcn etesa

Each argument selects the rows whose names begin with it. A finished seed is in the results file
and is not trained again, and an unfinished one resumes from its checkpoint.
"""

import json
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import click
from filelock import FileLock

from khgcn_models.inference import Backend
from khgcn_models.training.recipe import PaperRecipe, load_recipe
from khgcn_models.training.train import checkpoint, make_trainer, write_bundle
from khgcn_models.training.trainer import TorchBackend, Trainer, training_hardware

RESULTS = Path(__file__).with_name("results") / "papers.json"
HEADLINES = ("accuracy", "macro_f1", "ace_f1", "aspe_f1")
SMALL = (
    'encoder = "intfloat/e5-small-v2"',
    "optimizer = { encoder_rate = 1.5e-4, new_layer_rate = 7e-4 }",
    "optimizer = { frozen_layers = 8, adversarial = 0 }",
)
SMALL_KHGCN = (*SMALL, "network.width = 384", "optimizer.epochs = 3")
SMALL_ETESA = (
    *SMALL,
    "network = { width = 192, tag_width = 64 }",
    "optimizer.epochs = 2",
    "none_ratio = 0.5",
)
KHGCN_ABLATIONS = {
    "plain": ("plain = true",),
    "no-dwm": ("network.piece_decay = 0",),
    "no-zc": ("network.semantic = false",),
    "no-zs": ("network.syntactic = false",),
    "no-zk": ("network.knowledge = false",),
    "k0.2-beta0.3": ("network.k = 0.2",),
    "k0.2-beta0.6": ("network.k = 0.2", "network.beta = 0.6"),
    "k0.3-beta0.6": ("network.beta = 0.6",),
}
ETESA_ABLATIONS = {
    "plain": ("plain = true",),
    "no-pos": ("network.tag_width = 0",),
    "no-bigru": ("network.bigru = false",),
    "no-types": ("network.dependency_types = false",),
    **{f"layers{n}": (f"network.gcn_layers = {n}",) for n in (0, 1, 3, 4)},
}


class Experiment(NamedTuple):
    recipe: str
    changes: tuple[str, ...] = ()
    seeds: int = 1


EXPERIMENTS = {
    "khgcn-lap14": Experiment("khgcn-lap14", seeds=3),
    **{name: Experiment(name) for name in ("khgcn-rest15", "khgcn-rest16")},
    **{name: Experiment(name) for name in ("etesa-rest14", "etesa-rest15", "etesa-rest16")},
    # These two look for the cause of the gap on Lap14.
    "base-khgcn-lap14-plain": Experiment("khgcn-lap14", KHGCN_ABLATIONS["plain"], seeds=2),
    "base-khgcn-lap14-adversarial": Experiment(
        "khgcn-lap14", ("optimizer = { adversarial = 1, frozen_layers = 0 }",), seeds=3
    ),
}
for recipe, small, ablations in (
    ("khgcn-lap14", SMALL_KHGCN, KHGCN_ABLATIONS),
    ("etesa-rest14", SMALL_ETESA, ETESA_ABLATIONS),
):
    # The whole network's seeds show how large a difference is noise.
    EXPERIMENTS[f"small-{recipe}-whole"] = Experiment(recipe, small, seeds=3)
    for name, changes in ablations.items():
        EXPERIMENTS[f"small-{recipe}-{name}"] = Experiment(recipe, small + changes)


@click.command(help=__doc__)
@click.argument("prefixes", nargs=-1, required=True)
@click.option("--data", type=click.Path(path_type=Path), required=True, help="Holds papers/.")
@click.option("--work", type=click.Path(path_type=Path), default="out/papers", show_default=True)
@click.option("--results", type=click.Path(path_type=Path), default=RESULTS)
@click.option("--every-epoch", is_flag=True, help="Also record each epoch's test scores.")
def main(
    prefixes: tuple[str, ...], data: Path, work: Path, results: Path, every_epoch: bool
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    chosen = [(n, e) for prefix in prefixes for n, e in EXPERIMENTS.items() if n.startswith(prefix)]
    for name, experiment in chosen:
        for seed in range(experiment.seeds):
            recipe = load_recipe(experiment.recipe, [*experiment.changes, f"seed = {seed}"])
            assert isinstance(recipe, PaperRecipe)
            if seed in recorded(results, name, recipe).get("seeds", ()):
                continue
            click.echo(f"{name}, seed {seed}", err=True)
            bundle = work / name if seed == 0 and not experiment.changes else None
            run = measure(make_trainer(recipe, data), work, bundle, every_epoch)
            with FileLock(work / "results.lock"):  # several copies may run side by side
                record(results, name, recipe, run)
        entry = everything(results)[name]
        figures = (f"{k} {v}" for k, v in entry.items() if k in HEADLINES)
        click.echo(f"{name}: {', '.join(figures)}")


def measure(
    trainer: Trainer[Any], work: Path, bundle: Path | None, every_epoch: bool
) -> dict[str, Any]:
    saved = checkpoint(trainer, work)
    by_epoch = defaultdict[str, list[float]](list)

    def watch() -> None:
        if every_epoch:
            scores = figures(trainer, TorchBackend(trainer.network))
            for name in sorted(scores.keys() & HEADLINES):
                by_epoch[name].append(scores[name])

    progress = trainer.train(saved, watch)
    backend = TorchBackend(trainer.network)
    trainer.tune(backend)
    run = {
        "seed": trainer.recipe.seed,
        "scores": figures(trainer, backend),
        "dev_scores": progress.dev_scores,
        "test_scores_by_epoch": dict(by_epoch),
        "epoch": progress.best_epoch,
        "threshold": trainer.settings.thresholds.category if trainer.settings.categories else None,
        "training_seconds": round(progress.seconds),
        "trained_on": training_hardware(),
        # The frozen table of affect vectors is a lexicon, and no part of the network's size.
        "parameters": sum(
            p.numel() for n, p in trainer.network.named_parameters() if "affect_vectors" not in n
        ),
    }
    if bundle:
        write_bundle(trainer, bundle)
        run["exported"] = figures(trainer, trainer.exported(bundle))
    saved.unlink(missing_ok=True)
    return run


def figures(trainer: Trainer[Any], backend: Backend) -> dict[str, float]:
    [evaluation] = trainer.test_scores(backend).values()
    prefixes = {"given_term": "", "category": "ace_", "category_polarity": "aspe_"}
    return {
        prefixes[task] + figure: value
        for task, score in evaluation.scores.items()
        for figure, value in score.items()
        if figure not in ("count", "ece")
    }


def recorded(results: Path, name: str, recipe: PaperRecipe) -> dict[str, Any]:
    """Runs made with other settings do not count."""
    entry: dict[str, Any] | None = everything(results).get(name)
    if entry and recipe.model_validate(entry["settings"] | {"seed": recipe.seed}) == recipe:
        return entry
    return {}


def everything(results: Path) -> dict[str, Any]:
    return json.loads(results.read_text()) if results.exists() else {}


def record(results: Path, name: str, recipe: PaperRecipe, run: dict[str, Any]) -> None:
    runs = [*recorded(results, name, recipe).get("runs", ()), run]
    entry = {k: round(statistics.mean(r["scores"][k] for r in runs), 2) for k in run["scores"]}
    entry |= {
        "parameters": run["parameters"],
        "training_seconds": round(statistics.mean(r["training_seconds"] for r in runs)),
        "seeds": [r["seed"] for r in runs],
        "settings": recipe.model_dump(mode="json", exclude={"seed"}),
        "runs": runs,
    }
    entries = dict(sorted((everything(results) | {name: entry}).items()))
    results.parent.mkdir(exist_ok=True)
    results.write_text(json.dumps(entries, indent=1) + "\n")


if __name__ == "__main__":
    main()
