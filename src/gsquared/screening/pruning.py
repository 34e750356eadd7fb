"""Dropping pairs that cannot reach the top, before the q-values are known."""

from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags, Floats


class Threshold(NamedTuple):
    """At least `top` pairs are known to be this strong and this significant."""

    key: float
    pvalue: float


def outranked(key: Floats, pvalue: Floats, thresholds: tuple[Threshold, ...]) -> Flags:
    """Pairs that cannot reach the top, wherever the cut-off for a discovery turns out to lie."""
    beaten = np.zeros(len(key), np.bool_)
    for threshold in thresholds:
        beaten |= (key < threshold.key) & ~(pvalue < threshold.pvalue)
    return beaten


class TopKPruner:
    """Holds the strongest pairs so far and the most significant. Each of the two groups sets a threshold."""

    def __init__(self, top: int) -> None:
        self._top = top
        self._points = [np.empty((2, 0))]
        self._waiting = 0
        self.thresholds: tuple[Threshold, ...] = ()

    def add(self, key: Floats, pvalue: Floats, counted: Flags) -> "TopKPruner":
        self._points.append(np.stack([key, np.fmax(pvalue, 0)])[:, counted & (key > -np.inf)])
        self._waiting += self._points[-1].shape[1]
        if self._waiting > (self._top // 4 if self.thresholds else self._top):
            keys, pvalues = points = np.concatenate(self._points, axis=1)
            groups = [by.argpartition(self._top - 1)[: self._top] for by in (-keys, pvalues)]
            self.thresholds = tuple(Threshold(keys[group].min(), pvalues[group].max()) for group in groups)
            self._points, self._waiting = [points[:, np.union1d(*groups)]], 0
        return self
