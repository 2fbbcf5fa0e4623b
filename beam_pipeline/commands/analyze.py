"""`aspectmill analyze`."""

import dataclasses
import json
from typing import TYPE_CHECKING

import click

from beam_pipeline.commands.options import model_options
from beam_pipeline.commands.terminal import columns, printable
from khgcn_models.errors import AspectmillError
from khgcn_models.findings import Analysis, Attention
from khgcn_models.markup import strip_markup

if TYPE_CHECKING:
    from model_server.choice import ModelChoice

_WORDS_SHOWN = 4
_LEAST_ATTENTION = 0.03


@click.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@click.option(
    "--aspect",
    "aspects",
    metavar="TERM",
    multiple=True,
    help="Judge this term, in place of those that the model finds. Repeatable.",
)
@click.option("--explain", is_flag=True, help="Show the words that the model attended to.")
@click.option("--json", "as_json", is_flag=True, help="Print an array with one object per text.")
@model_options
def analyze(
    texts: tuple[str, ...],
    aspects: tuple[str, ...],
    explain: bool,
    as_json: bool,
    model: ModelChoice,
) -> None:
    """Try the model on a text. A TEXT of - is read from standard input."""
    from model_server.analyzer import analyze_texts, mentions
    from model_server.choice import load_miner

    stdin = click.open_file("-", encoding="utf-8", errors="replace")
    cleaned = [strip_markup(stdin.read() if text == "-" else text) for text in texts]
    for aspect in aspects:
        if not any(mentions(text, [aspect]) for text in cleaned):
            raise AspectmillError(
                f"{aspect!r} is not in the text. --aspect judges words as they are written. For a "
                f"subject that the text only implies, use: --categories {aspect!r}"
            )
    analyses = analyze_texts(load_miner(model), cleaned, aspects, explain)
    if as_json:
        objects = [{"sentiment": a.sentiment, **dataclasses.asdict(a)} for a in analyses]
        click.echo(json.dumps(objects, indent=2))
    else:
        click.echo("\n\n".join(map(_shown, analyses)))


def _shown(analysis: Analysis) -> str:
    terms = [
        [
            t.term,
            t.polarity,
            f"{t.confidence:.2f}",
            t.category or "",
            t.opinion or "",
            _top(t.attention),
        ]
        for t in analysis.terms
    ]
    categories = [
        [c.category, c.polarity, f"{c.confidence:.2f}", _top(c.attention)]
        for c in analysis.categories
    ]
    parts = [
        f"{printable(analysis.text)}\nSentiment: {analysis.sentiment}",
        columns(["term", "polarity", "confidence", "category", "opinion", "attended to"], terms),
        columns(["category", "polarity", "confidence", "attended to"], categories),
    ]
    return "\n\n".join(filter(None, parts)) + (
        "" if terms or categories else " (nothing is judged)"
    )


def _top(attention: Attention) -> str:
    heaviest = sorted(attention, key=lambda pair: -pair[1])[:_WORDS_SHOWN]
    return ", ".join(
        f"{word} {weight:.0%}" for word, weight in heaviest if weight >= _LEAST_ATTENTION
    )
