"""Running a sweep over a batch, and shaping its results."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def run_in_pieces(
    sweep: Callable[..., Any], batch: Any, inputs: Any, height: int, most_rows: int
) -> Any:
    """Run a sweep on a few rows at a time, so that its tables stay in the cache."""
    rows = math.prod(batch)
    if 0 < rows <= most_rows:
        return sweep(rows, inputs)
    results = np.empty((height, rows))
    for start in range(0, rows, most_rows):
        part = slice(start, min(start + most_rows, rows))
        own = [x if np.shape(x)[-1:] != (rows,) else x[..., part] for x in inputs]
        results[:, part] = sweep(part.stop - start, own)
    return results


def as_rows(rows: int, values: list[Any]) -> Any:
    """Numbers, or arrays with one for each row, one below another."""
    table = np.empty((len(values), rows))
    for position, value in enumerate(values):
        table[position] = value
    return table


def stack(rows: int, tables: list[Any]) -> Any:
    """Tables of shape (entries, rows), one below another."""
    if rows > 1:
        tables = [x if x.shape[1] > 1 else x.repeat(rows, 1) for x in tables]
    return np.concatenate(tables)


def normalise(beliefs: Any, starts: Any, sizes: Any) -> Any:
    """Divide each of some stacked beliefs by its total, or by nan if that is 0."""
    totals = np.add.reduceat(beliefs, starts)
    if np.count_nonzero(totals) < totals.size:
        totals[:, ~totals.all(0)] = np.nan
    beliefs /= totals.repeat(sizes, 0)
    return beliefs


def require_possible(is_impossible: Any, batch: Any) -> None:
    """Refuse evidence of probability zero, naming its rows."""
    if np.count_nonzero(is_impossible):
        found = np.argwhere(is_impossible.reshape(batch)).tolist()
        rows = [row[0] if len(row) == 1 else tuple(row) for row in found]
        more = f" and {len(rows) - 20} more" if len(rows) > 20 else ""
        where = f" in rows {rows[:20]}{more}" if batch else ""
        raise ValueError(f"the evidence has probability zero{where}")
