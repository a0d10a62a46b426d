"""Families of any size as arrays: reading them, and looking their members up."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Series:
    """An observed family. `each` checks its entries, and a size of None may be any."""

    each: Any
    shape: tuple[int | None, ...]
    may_miss: bool = False

    def read(self, name: str, given: Any) -> Any:
        """Floats, with nan for an entry that is masked, nan or None."""
        data, missing = np.asarray(given), np.ma.getmask(given)
        ends = zip(self.shape[::-1], data.shape[::-1], strict=False)
        if data.ndim < len(self.shape) or any(a not in (None, b) for a, b in ends):
            raise ValueError(f"the shape of {name} must end in {self.shape}")
        missing = (
            missing
            | (data != data)
            | (data.dtype == object and np.isin(data, np.array([None])))
        )
        if not missing.any():
            return self.each.read(name, data).astype(float)
        if not self.may_miss:
            raise ValueError(f"no entry of {name} may be missing in this model")
        found = np.full(data.shape, np.nan)
        found[~missing] = self.each.read(name, data[~missing])
        return found


def look_up(name: str, array: Any, rank: int, *indices: Any) -> Any:
    """Parts of an array that has `rank` axes after its batch axes.

    The indices broadcast against the batch. A missing one picks any part.
    """
    batch, own = array.ndim - rank, []
    for index, size in zip(indices, array.shape[batch:], strict=False):
        if type(index) in (int, float):
            low = high = index = int(index)
        else:
            index = np.where(index == index, index, 0).astype(np.intp)
            low, high = index.min(initial=0), index.max(initial=-1)
        if low < 0 or high >= size:
            raise ValueError(f"an index of {name} is outside 0 to {size - 1}")
        own.append(index)
    if all(isinstance(index, int) for index in own):
        return array[(*[slice(None)] * batch, *own)]
    return array[(*np.indices(array.shape[:batch], sparse=True), *own)]


def counted(first: Any, last: Any, depth: int) -> Any:
    """The whole numbers between two ends, on an axis that so many others follow."""
    return np.arange(float(first), float(last) + 1).reshape(-1, *[1] * depth)


def is_missing(value: Any, axes: int) -> Any:
    """Whether a value with so many axes of its own is missing."""
    own, missing = tuple(range(-axes, 0)), np.isnan(value)
    if axes and (missing.any(own) != missing.all(own)).any():
        raise ValueError("a vector is missing either whole or not at all")
    return missing.any(own)


def added_up(terms: Any, index: Any, axes: int = 0) -> Any:
    """The sum over the first axis of an index, of terms with so many own axes."""
    index = index[(..., *[None] * axes)]
    shape = np.broadcast_shapes(np.shape(terms), index.shape)
    return np.broadcast_to(terms, shape).sum(-index.ndim)


def picked(position: Any, options: list[Any]) -> Any:
    """For each entry, that of the option at its position."""
    return np.select([position == k for k in range(len(options))], options)
