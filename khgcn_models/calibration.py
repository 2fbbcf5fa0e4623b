"""Confidence that means what it says: of the findings at 0.9, nine in ten are right."""

import math
from collections.abc import Sequence

import numpy as np

from khgcn_models.bundle import Curve

Outcomes = Sequence[tuple[float, bool]]  # each finding's confidence, and whether it was right

_EDGE = 1e-4
_BINS = 10


def calibrated(probability: float, curve: Curve) -> float:
    return 1 / (1 + math.exp(-curve.slope * _log_odds(probability) - curve.shift))


def fit_curve(outcomes: Outcomes) -> Curve:
    """Platt scaling: logistic regression by Newton's method, drawn slightly toward no change."""
    features = np.array([(_log_odds(p), 1) for p, _ in outcomes]).reshape(-1, 2)
    right = np.array([was_right for _, was_right in outcomes])
    unchanged, line = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-features @ line))
        gradient = features.T @ (chance - right) + line - unchanged
        line -= np.linalg.solve(features.T * chance * (1 - chance) @ features + np.eye(2), gradient)
    return Curve(slope=round(line[0], 3), shift=round(line[1], 3))


def calibration_error(outcomes: Outcomes) -> float:
    """The expected gap between confidence and being right, over ten bins of equal width."""
    gaps = [0.0] * _BINS
    for confidence, right in outcomes:
        gaps[min(int(confidence * _BINS), _BINS - 1)] += confidence - right
    return sum(map(abs, gaps)) / (len(outcomes) or 1)


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(probability / (1 - probability))
