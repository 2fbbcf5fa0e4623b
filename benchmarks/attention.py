"""Picture what the papers' models attend to. Their bundles come from benchmarks/papers.py.

python benchmarks/attention.py out/papers/khgcn-rest16 out/papers/etesa-rest14
"""

from pathlib import Path

import click
from matplotlib.figure import Figure

from model_server import Analyzer

SENTENCE, TERM = "The staff should be a bit more friendly", "staff"
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "attention.png"


@click.command(help=__doc__)
@click.argument("bundles", nargs=2, type=click.Path(exists=True))
def main(bundles: tuple[str, str]) -> None:
    analysis = Analyzer(models=bundles).analyze(SENTENCE, aspects=[TERM], explain=True)
    rows = {f"KHGCN\n{t.term}: {t.polarity}": t.attention for t in analysis.terms}
    rows |= {f"ETESA\n{c.category}: {c.polarity}": c.attention for c in analysis.categories}
    weights = [[weight for _, weight in attention] for attention in rows.values()]

    figure = Figure(figsize=(8, 0.5 + 0.7 * len(rows)), layout="constrained")
    axes = figure.add_subplot(frame_on=False)
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(weights[0])), SENTENCE.split())
    axes.set_yticks(range(len(rows)), list(rows))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    for y, row in enumerate(weights):
        for x, weight in enumerate(row):
            colour = "white" if weight > 0.6 else "black"
            axes.text(x, y, f"{weight:.0%}", ha="center", va="center", color=colour)
    figure.savefig(PICTURE, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
