"""The loops of a filter and a smoother along a Gaussian chain."""

from typing import Any

import numpy as np

from fgsym.codegen.runtime.chains import Sequences
from fgsym.codegen.runtime.densities import Marginal


class Filter:
    """The moments of a Gaussian chain. A vector is a column, and has two `axes`."""

    def __init__(self, run: Sequences, steps: Any, shape: Any, corrects_first: bool):
        start, predict, self._correct, self._smooth = steps
        self.run, self.shape, self.axes = run, shape, 2 * len(shape)
        *moments, self.log_total = start(run.inputs, run.first, run.size)
        self.filtered = [self._corrected(moments, 0) if corrects_first else moments]
        self.predicted: list[Any] = [None]
        for k in range(1, run.count + 1):
            *moments, log = predict(
                run.inputs, run.first + k, run.size, *self.filtered[-1]
            )
            self.predicted.append(moments)
            self.log_total = self.log_total + self._at(k, log, 0.0, 0)
            moments = self._corrected(moments, k) if self._correct else moments
            self.filtered.append(
                list(map(self._at, [k, k], moments, self.filtered[-1]))
            )
        self.log_total = np.broadcast_to(self.log_total, run.batch)[()]

    def _at(self, k: int, new: Any, old: Any, axes: int | None = None) -> Any:
        """The new value in the rows that take this step."""
        if self.run.active is None or not k:
            return new
        own = [None] * (self.axes if axes is None else axes)
        return np.where(self.run.active[k - 1][(..., *own)], new, old)

    def _corrected(self, moments: Any, k: int) -> Any:
        run = self.run
        *new, log, gaps = self._correct(run.inputs, run.first + k, run.size, *moments)
        if any(gap.any() for gap in gaps):
            if any((gap != gaps[0]).any() for gap in gaps):
                raise ValueError("the readings of one step are all missing, or none is")
            own = gaps[0][(..., *[None] * self.axes)]
            new = [np.where(own, *pair) for pair in zip(moments, new, strict=True)]
            log = np.where(gaps[0], 0.0, log)
        self.log_total = self.log_total + self._at(k, log, 0.0, 0)
        return new

    def smoothed(self) -> tuple[Any, Any, Any]:
        """The moments, each covariance with the next state, and the log of the peak."""
        run, moments, cross = self.run, [self.filtered[-1]], []
        last = np.asarray(2 * np.pi * moments[0][1])
        peak = (
            self.log_total
            - (np.linalg.slogdet(last)[1] if self.axes else np.log(last)) / 2
        )
        for k in range(run.count, 0, -1):
            known = *self.filtered[k - 1], *self.predicted[k], *moments[-1]
            *new, covariance, log = self._smooth(
                run.inputs, run.first + k, run.size, *known
            )
            moments.append(list(map(self._at, [k, k], new, moments[-1])))
            cross.append(covariance)
            peak = peak + self._at(k, log, 0.0, 0)
        return moments[::-1], cross[::-1], np.broadcast_to(peak, run.batch)[()]

    def stacked(self, values: Any, shape: Any, early: int = 1) -> Any:
        """Values for each time as one array, of shape (*batch, time, *shape)."""
        whole = np.empty((len(values), *self.run.batch, *shape))
        for k, value in enumerate(values):
            whole[k] = value[..., 0] if len(shape) == 1 else value
        return self.run.over_time([whole[:early]], whole[early:])

    def marginal(self, moments: Any, places: Any = None) -> Marginal:
        """That of the state, or of the family that has these places in it."""
        means, variances = zip(*moments, strict=True)
        mean = self.stacked(means, self.shape)
        variance = self.stacked(variances, self.shape * 2)
        if places is None:
            return gaussian(mean, variance, len(self.shape))
        mean, variance = (
            np.concatenate([x[..., 0, places[:-1]], x[..., places[-1]]], -1)
            for x in (mean, variance.diagonal(0, -2, -1))
        )
        return gaussian(mean, variance, 0)

    def pairs(self, moments: Any, cross: Any) -> Marginal:
        """Each state but the last, followed by the next one, as one vector."""
        own, axis = self.marginal(moments), len(self.run.batch)
        covariance = self.stacked(cross, self.shape * 2, 0)
        mean, variance = own.mean, own.variance
        if not self.shape:
            mean, variance = mean[..., None], variance[..., None, None]
            covariance = covariance[..., None, None]
        old, new = ((*[slice(None)] * axis, x) for x in np.s_[:-1, 1:])
        blocks = [[variance[old], covariance], [covariance.mT, variance[new]]]
        return gaussian(np.block([mean[old], mean[new]]), np.block(blocks), 1)


def gaussian(mean: Any, variance: Any, axes: int) -> Marginal:
    def log_density(at: Any) -> Any:
        gap = np.asarray(at, float) - mean
        if not axes:
            return -(gap**2 / variance + np.log(2 * np.pi * variance)) / 2
        distance = (gap * np.linalg.solve(variance, gap[..., None])[..., 0]).sum(-1)
        return -(distance + np.linalg.slogdet(2 * np.pi * variance)[1]) / 2

    parameters = {"mean": mean, "variance": variance}
    return Marginal(mean, variance, log_density, "Normal", parameters, [])
