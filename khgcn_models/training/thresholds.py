"""Choose a bundle's thresholds on dev data."""

from collections.abc import Callable, Sequence

from khgcn_models.bundle import Thresholds
from khgcn_models.graphs import Arrays
from khgcn_models.inference import Backend

_CANDIDATES = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
_SPREAD = 32  # points of F1 in one row, which gives a standard error of 1 on a thousand rows


class Remembering:
    """Most thresholds act after the network, which need not run again for each."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.on_gpu, self.lanes = backend, backend.on_gpu, backend.lanes
        self._answers: dict[int, Arrays] = {}

    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        key = hash((*outputs, *(array.tobytes() for array in arrays.values())))
        if key not in self._answers:
            self._answers[key] = self._backend.run(arrays, outputs)
        return self._answers[key]


def best_thresholds(dev_scores: Callable[[Thresholds], dict[str, float]], rows: int) -> Thresholds:
    noise = _SPREAD / rows**0.5
    trials = [dev_scores(Thresholds(term=t, category=t)) for t in _CANDIDATES]
    best = {}
    for name in trials[0].keys() & Thresholds.model_fields.keys():
        # On a small file, many thresholds tie within noise. The one nearest to even odds is
        # taken, since the others would overcount or undercount on other data.
        scores = [trial[name] for trial in trials]
        tied = [
            t for t, score in zip(_CANDIDATES, scores, strict=True) if score >= max(scores) - noise
        ]
        best[name] = min(tied, key=lambda threshold: abs(threshold - 0.5))
    return Thresholds(**best)
