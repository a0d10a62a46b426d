"""Checking the evidence and the parameters that generated functions are given."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fgsym.codegen.runtime.arrays import Wide


class Observed:
    """A variable whose state arrives at run time."""

    shape = ()

    def __init__(self, states: Any, values: Any = None) -> None:
        self.states, self.values = states, values
        self.numbers = values or range(len(states))
        self.positions: dict[Any, int] = {n: k for k, n in enumerate(self.numbers)}
        self.positions.update({str(state): k for k, state in enumerate(states)})
        self.is_counted = list(self.numbers) == list(range(len(states)))

    def read(self, name: str, given: Any) -> Any:
        """The position of each given state."""
        found = np.asarray(given)
        if found.dtype.kind in "biu" and self.is_counted:
            # A negative number is a huge one when its bits are read as unsigned.
            positions = found.astype(np.intp, copy=False)
            if positions.view(np.uintp).max(initial=0) < len(self.states):
                return positions
        if found.dtype.kind == "U" and not isinstance(given, np.ndarray):
            found = np.asarray(given, object)  # a list may mix labels and positions
        if found.dtype.kind == "O" or found.size < len(self.states):
            known = (self.positions.get(state, -1) for state in found.ravel().tolist())
            positions = np.fromiter(known, np.intp, found.size).reshape(found.shape)
        else:
            keys = map(str, self.states) if found.dtype.kind == "U" else self.numbers
            positions = np.full(found.shape, -1)
            for position, key in enumerate(keys):
                positions[found == key] = position
        if positions.min(initial=0) < 0:
            wrong = found[positions < 0].tolist()[0]
            raise ValueError(f"{wrong!r} is no state of {name}: it has {self.states}")
        return positions


@dataclass
class Numbers:
    """A parameter or a likelihood: its shape, and the values of its entries.

    A size of None may be any.
    """

    shape: tuple[int | None, ...] = ()
    interval: str = "(-inf, inf)"
    integer: bool = False
    choices: tuple[float, ...] = ()
    unit_rows: list[tuple[int, ...]] = field(default_factory=list)
    simplex: bool = False
    covariance: bool = False

    def __post_init__(self) -> None:
        low, high = map(float, self.interval[1:-1].split(","))
        self.low = math.nextafter(low, high) if self.interval[0] == "(" else low
        self.high = math.nextafter(high, low) if self.interval[-1] == ")" else high

    def read(self, name: str, given: Any) -> Any:
        """The numbers as a float array."""
        found = np.asarray(given)
        if found.dtype.kind not in "biufO":
            raise ValueError(f"{name} must hold real numbers, not {given!r}")
        found = found.astype(float, copy=False)
        ends = zip(self.shape[::-1], found.shape[::-1], strict=False)
        if found.ndim < len(self.shape) or any(a not in (None, b) for a, b in ends):
            raise ValueError(f"the shape of {name} must end in {self.shape}")
        valid = (self.low <= found) & (found <= self.high)
        if self.integer:
            valid &= found == np.floor(found)
        if self.choices:
            valid &= np.isin(found, self.choices)
        if np.count_nonzero(valid) < found.size:
            domain = self.choices or "the integers of " * self.integer + self.interval
            raise ValueError(f"{name} holds {found[~valid][0]}, outside {domain}")
        if self.unit_rows or self.simplex:
            totals = found.sum(-1)[(..., *zip(*self.unit_rows, strict=True))]
            if (abs(totals - 1) > 1e-6).any():
                raise ValueError(f"the last axis of {name} must sum to one")
        if self.covariance and not is_covariance(found):
            raise ValueError(f"{name} must be symmetric and positive definite")
        return found


def is_covariance(matrices: Any) -> bool:
    try:
        root = np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    scale = np.abs(root).sum(-1, keepdims=True)
    return bool((abs(matrices - matrices.mT) <= 1e-8 * scale * scale.mT).all())


@dataclass
class Inputs:
    """What the functions of this module take."""

    evidence: dict[str, Any]
    parameters: dict[str, Numbers]

    def named(self, evidence: Any, params: Any) -> list[tuple[str, Any, Any]]:
        """Each input's name, what checks it, and what was given for it."""
        found = []
        for kind, specs, given in (
            ("evidence", self.evidence, {} if evidence is None else evidence),
            ("params", self.parameters, {} if params is None else params),
        ):
            if given.keys() != specs.keys():
                raise ValueError(describe_wrong_names(kind, specs, given))
            found += [(name, spec, given[name]) for name, spec in specs.items()]
        return found

    def read(self, evidence: Any, params: Any) -> tuple[Any, list[Any]]:
        """The shape of the batch, and each input with the batch as its last axis."""
        batches, arrays = [], []
        for name, spec, value in self.named(evidence, params):
            if type(spec) is Observed and type(value) in (int, str, float):
                position = spec.positions.get(value)
                if position is not None:
                    arrays.append(position)
                    continue
            array = spec.read(name, value)
            own = array.shape[: array.ndim - len(spec.shape)]
            batches.append((len(arrays), own))
            arrays.append(array)
        if not batches:
            return (), arrays
        shapes = {shape for _, shape in batches if shape}
        batch = np.broadcast_shapes(*shapes) if len(shapes) > 1 else max(shapes or [()])
        for index, own in batches:
            arrays[index] = batch_last(arrays[index], own, batch)
        return batch, arrays


def describe_wrong_names(kind: str, specs: Any, given: Mapping[str, Any]) -> str:
    """Why some names are not those that the module takes."""
    if missing := [name for name in specs if name not in given]:
        return f"{kind} lacks {missing}"
    extra = [name for name in given if name not in specs]
    return f"{kind} has {extra}, but this module takes only {list(specs)}"


def batch_last(array: Any, own: Any, batch: Any) -> Any:
    """An array with its batch axes as one last axis, of length 1 if it has none."""
    shape = array.shape[len(own) :]
    if not own:
        return array[..., None] if shape or array.dtype == float else int(array)
    if own != batch:
        array = np.broadcast_to(array, batch + shape)
    if not shape:
        return array.reshape(-1)
    return np.ascontiguousarray(np.moveaxis(array.reshape(-1, *shape), 0, -1))


def tabulate(name: str, shape: Any, entries: list[Any], logs: bool = False) -> Any:
    """A factor's table from its entries, or from their logarithms."""
    table = np.empty((len(entries), max(getattr(x, "size", 1) for x in entries)))
    for position, entry in enumerate(entries):
        table[position] = entry
    if not (table.max() < np.inf and (logs or table.min() >= 0)):
        raise ValueError(f"these parameters make {name} negative or not finite")
    table = table.reshape(*shape, -1)
    return Wide(table) if logs else table


def special(function: Any, argument: Any) -> Any:
    """A function of the math module, on each entry. It is nan where undefined."""

    def of_one(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return math.nan

    return np.vectorize(of_one, otypes=[float])(argument)


def log_difference(larger: Any, smaller: Any) -> Any:
    """log(exp(larger) - exp(smaller)), with all its digits where the two are close."""
    gap = np.where(smaller == -np.inf, -np.inf, np.subtract(smaller, larger))
    return larger + np.where(gap < -1, np.log1p(-np.exp(gap)), np.log(-np.expm1(gap)))


def log_erfc(x: float) -> float:
    """log(erfc(x)), by the asymptotic series where erfc itself would underflow."""
    if x < 25:
        return math.log(math.erfc(x))
    u = 1 / (2 * x * x)
    series = 1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))))
    return -x * x + math.log(series / math.sqrt(math.pi)) - math.log(x)
