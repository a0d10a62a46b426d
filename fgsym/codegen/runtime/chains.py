"""Loops along a chain of any length.

A discrete chain is worked in logarithms. Each of its arrays has an axis for each hidden
variable of a step, then any for time, then those of the batch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fgsym.codegen.runtime.batches import require_possible


class Sequences:
    """The inputs of one call, and the steps that each row of their batch takes."""

    def __init__(
        self, read: Any, longest: Any, shortest: int, first: int, lengths: Any
    ):
        """The first block ends at the time `first`. Its own size is `shortest`."""
        if np.ndim(longest):
            raise ValueError("give sequences of different lengths by `lengths`")
        size = np.asarray(longest if lengths is None else lengths, float)
        if not ((shortest <= size) & (size <= longest) & (size % 1 == 0)).all():
            raise ValueError(f"a length must be from {shortest} to {int(longest)}")
        self.batch, self.inputs = np.broadcast_shapes(read[0], size.shape), read[1]
        self.size, self.count, self.first = size, int(longest) - shortest, first
        times = np.arange(self.count + 1.0).reshape(-1, *[1] * len(self.batch))
        self.head, self.times = times[:1] + first, times[1:] + first
        self.active = None if lengths is None else times[1:] <= size - shortest

    def over_time(self, early: list[Any], later: Any, fill: Any = np.nan) -> Any:
        """Arrays of shape (time, *batch, ...) as one, with time after the batch."""
        if self.active is not None:
            own = [None] * (later.ndim - self.active.ndim)
            later = np.where(self.active[(..., *own)], later, fill)
        return np.moveaxis(np.concatenate([*early, later]), 0, len(self.batch))


def finite_top(logs: Any, axes: Any) -> Any:
    top = logs.max(axes, keepdims=True)
    return np.where(top > -np.inf, top, 0.0)


def log_sum(first: Any, second: Any, axes: Any) -> Any:
    """The logarithm of the sum of a product, given the logarithms of its factors."""
    if first.size * second.size > 4096:
        tops = finite_top(first, axes), finite_top(second, axes)
        every = list(range(first.ndim))
        parts = np.exp(first - tops[0]), every, np.exp(second - tops[1]), every
        total = np.einsum(*parts, [k for k in every if k not in axes])
        if total.min() > 1e-250:  # so no term that matters has underflowed
            return np.expand_dims(np.log(total), axes) + tops[0] + tops[1]
    return np.logaddexp.reduce(first + second, axes, keepdims=True)


def log_max(first: Any, second: Any, axes: Any) -> Any:
    return (first + second).max(axes, keepdims=True)


def as_factor(name: str, logs: Any, rank: int, *states: Any) -> Any:
    """A factor with every axis, of full length for each of its variables."""
    if not (np.asarray(logs) < np.inf).all():
        raise ValueError(f"these parameters make {name} negative or not finite")
    logs = np.broadcast_arrays(logs, *states)[0]
    return logs.reshape((1,) * (rank - logs.ndim) + logs.shape)


@dataclass
class Block:
    """`factors` gives the sizes of its hidden variables and its factors.

    `passed` gives its message, which is over the axes in `state`.
    """

    factors: Callable[..., Any]
    passed: Callable[..., Any]
    state: tuple[int, ...]


def chooser(operands: list[Any], sizes: Any, state: Any, run: Sequences) -> Any:
    """What gives each row's best joint position, from its state and the step."""
    axis, rows = len(sizes), np.arange(math.prod(run.batch))[:, None]
    free = [k for k in range(axis) if k not in state]

    def positions(shape: Any) -> Any:
        """For each state and each choice, the position in a table of this shape."""
        own = np.broadcast_to(np.arange(math.prod(shape)).reshape(shape), sizes)
        choices = math.prod(sizes[k] for k in free)
        return own.transpose(*state, *free).reshape(-1, choices)

    joint, parts = positions(sizes), []
    for logs in (x for x in operands if any(x.shape[k] > 1 for k in free)):
        shape, steps = logs.shape[:axis], logs.shape[axis]
        table = np.broadcast_to(logs, (*shape, steps, *run.batch))
        table = table.reshape(math.prod(shape), steps, len(rows))
        parts.append((table, positions(shape), steps > 1))

    def choose(known: Any, k: int) -> Any:
        scores = np.zeros((len(rows), 1))
        for table, at, varies in parts:
            scores = scores + table[at[known], k * varies, rows]
        return joint[known, scores.argmax(1)]

    return choose


class Sweeps:
    """The forward messages of a discrete chain, and what follows from them."""

    def __init__(self, blocks: Any, run: Sequences, over: Any) -> None:
        self.run, self.over, (self.head, self.step, tail) = run, over, blocks
        self.early_sizes, self.early = self.head.factors(run.inputs, run.head, run.size)
        self.sizes, self.factors = self.step.factors(run.inputs, run.times, run.size)
        self.state, late = tail.factors(run.inputs, run.head, run.size)
        self.axes, self.shape = tuple(range(len(self.state))), (*self.state, *run.batch)
        self.ending = sum(late[:-1], late[-1])[(*[slice(None)] * len(self.state), 0)]
        start = self.head.passed(
            None, [f.take(0, -run.head.ndim) for f in self.early], over
        )
        self.forward, scale = self._sweep(start, self.step.passed, range(run.count))
        total = over(self.forward[-1], self.ending, self.axes)
        self.log_total = (total + scale).reshape(run.batch)[()]

    def _sweep(self, start: Any, passed: Any, order: range) -> tuple[Any, Any]:
        """Each message, less a constant, and the constant that the last one lacks."""
        run, axis = self.run, len(self.sizes)
        steps = [np.moveaxis(f, axis, 0) for f in self.factors]
        steps = [np.broadcast_to(f, (run.count, *f.shape[1:])) for f in steps]
        messages, scale = np.empty((run.count + 1, *self.shape)), 0.0
        messages[0] = start
        for done, k in enumerate(order):
            message = passed(messages[done], [f[k] for f in steps], self.over)
            if run.active is not None:
                message = np.where(run.active[k], message, messages[done])
            if done % 16 == 0:  # so that the logarithms keep their digits
                top = finite_top(message, self.axes)
                message, scale = message - top, scale + top
            messages[done + 1] = message
        return messages, scale

    def require_possible(self) -> "Sweeps":
        require_possible(~(self.log_total > -np.inf), self.run.batch)
        return self

    def backward(self, passed: Any) -> Any:
        return self._sweep(self.ending, passed, range(self.run.count)[::-1])[0][::-1]

    def marginal(self, backward: Any, early: list[Any], later: Any, count: int) -> Any:
        """That of `count` variables, by functions for the first block and a step."""
        forward, after = (
            np.moveaxis(x, 0, len(self.state)) for x in (self.forward, backward)
        )
        before = (slice(None),) * len(self.state)
        first, earlier, rest = ((*before, x) for x in np.s_[:1, :-1, 1:])

        def shares(logs: Any, length: int) -> Any:
            axes = tuple(range(count))
            shape = (*logs.shape[:count], length, *self.run.batch)
            table = np.exp(logs - finite_top(logs, axes))
            table = np.broadcast_to(table / table.sum(axes), shape)
            return np.moveaxis(table, axes, tuple(range(-count, 0)))

        heads = [
            shares(f(None, forward[first], after[first], self.early), 1) for f in early
        ]
        if later is None:
            return heads[0][0]
        logs = later(forward[earlier], forward[rest], after[rest], self.factors)
        return self.run.over_time(heads, shares(logs, self.run.count))

    def back_track(self, earlier: Any) -> tuple[Any, Any]:
        """The best position of each variable of the first block, and of each step."""
        run, axis = self.run, len(self.sizes)
        scores = np.broadcast_to(self.forward[-1] + self.ending, self.shape)
        state = scores.reshape(-1, math.prod(run.batch)).argmax(0)
        best = np.empty((run.count, len(state)), np.intp)
        places = tuple(np.indices(self.sizes)[list(earlier)])
        before = np.ravel_multi_index(places, self.state).ravel()
        others = [k for k in range(axis) if k not in earlier]
        messages = np.expand_dims(np.moveaxis(self.forward, 0, len(earlier)), others)
        choose = chooser([messages, *self.factors], self.sizes, self.step.state, run)
        for k in range(run.count)[::-1]:
            best[k] = choose(state, k)
            if run.active is None:
                state = before[best[k]]
            else:
                is_active = np.broadcast_to(run.active[k], run.batch).ravel()
                state = np.where(is_active, before[best[k]], state)
        first = chooser(self.early, self.early_sizes, self.head.state, run)(state, 0)
        return (
            np.unravel_index(first.reshape(1, *run.batch), self.early_sizes),
            np.unravel_index(best.reshape(run.count, *run.batch), self.sizes),
        )

    def path(self, early: list[Any], later: Any, values: Any) -> Any:
        """A family's best states. Past the end of a sequence they are masked."""
        positions = self.run.over_time(early, later, -1)
        states = positions if values is None else np.take(values, positions)
        return (
            states
            if self.run.active is None
            else np.ma.array(states, mask=positions < 0)
        )
