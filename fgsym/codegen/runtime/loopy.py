"""Loopy belief propagation on arrays whose last axis is the batch.

Everything is a logarithm. A message has a slot for each state of its variable, except
that a binary one has a single slot, for its log-ratio. So a variable adds up messages
in one way whatever they hold. A contradiction shows as nan, which spreads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fgsym.codegen.runtime.arrays import Wide
from fgsym.codegen.runtime.batches import as_rows, require_possible, run_in_pieces
from fgsym.codegen.runtime.inputs import tabulate


def without_each(combine: Any, items: Any, start: Any) -> list[Any]:
    """For each item, `start` combined with all the others, in three steps an item."""
    results = [start]
    for item in items[:-1]:
        results.append(item if results[-1] is None else combine(results[-1], item))
    after = items[-1]
    for k in reversed(range(len(items) - 1)):
        results[k] = after if results[k] is None else combine(results[k], after)
        after = combine(after, items[k]) if k else None
    return results


def as_logs(slots: Any, size: int) -> Any:
    """Messages with a first axis over the states, and a largest entry of 0."""
    if size == 2:
        return np.minimum([slots[0], -slots[0]], 0.0)
    return slots - slots.max(0)


def as_slots(logs: Any) -> Any:
    return logs[:1] - logs[1:] if len(logs) == 2 else logs - logs.max(0)


def log_total(logs: Any, axes: Any) -> Any:
    return Wide(logs).sum(axes).logs


def add_at(totals: Any, places: Any, terms: Any) -> None:
    """Add in place. np.add.at is slow, and needed only where a place repeats."""
    if np.bincount(places.ravel()).max() == 1:
        totals[places] += terms
    else:
        np.add.at(totals, places, terms)


def least_of_others(sizes: Any) -> Any:
    """The min-sum rule on the magnitudes of log-ratios."""
    return np.array(without_each(np.minimum, sizes, None))


def odds_of_others(sizes: Any) -> Any:
    """The tanh rule on magnitudes below 700, by sums and products of small odds."""
    odds = without_each(lambda a, b: (a + b) / (1 + a * b), np.exp(-sizes), None)
    return -np.log(odds)


def tanh_of_others(sizes: Any) -> Any:
    """The tanh rule on any magnitudes: the least, less a correction below log(d)."""
    if sizes.max() < 700:
        return odds_of_others(sizes)
    least = least_of_others(sizes)
    # Past 40 only gaps matter to the correction, and no gap wider than 40 does.
    shift = np.minimum(least.max(0), 1e308)
    near, nearest = (
        np.minimum(x, (x - shift + 80).clip(40, 200)) for x in (sizes, least)
    )
    return least + (odds_of_others(near) - nearest)


def check_messages(ratios: Any, is_odd: Any, maximise: bool) -> Any:
    """The log-ratios that parity checks send, given those that they get."""
    sizes = (least_of_others if maximise else tanh_of_others)(np.abs(ratios))
    flips = np.logical_xor.reduce(np.signbit(ratios)) ^ is_odd
    np.copysign(sizes, ratios, out=sizes)
    sizes *= 1.0 - 2.0 * flips
    return sizes


def lined_up(incoming: list[Any]) -> list[Any]:
    """Each message to some factors, along its own axis of their tables."""
    axes = set(range(len(incoming)))
    return [np.expand_dims(x, [*axes - {k}]) for k, x in enumerate(incoming)]


def table_messages(table: Any, incoming: list[Any], maximise: bool) -> Any:
    """The messages that factors of one shape send, given those that they get."""
    eliminate = np.max if maximise else log_total
    axes = set(range(len(incoming)))
    joints = enumerate(without_each(np.add, lined_up(incoming), table))
    return np.concatenate([as_slots(eliminate(x, (*axes - {k},))) for k, x in joints])


def formula_tables(name: str, shape: Any, count: int, entries: list[Any]) -> Any:
    """The tables of `count` factors, from the logarithms of their entries."""
    *entries, _ = np.broadcast_arrays(*entries, np.empty((count, 1)))
    logs = tabulate(name, shape, [entry.ravel() for entry in entries], logs=True).logs
    return logs.reshape(*shape, count, -1)


def side_by_side(tables: Any) -> Any:
    """Tables of one shape, with an axis over them before that of the batch."""
    return np.stack(np.broadcast_arrays(*tables), -2)


def batch_first(table: Any, batch: Any) -> Any:
    """A result in shape (*batch, entries), unless some evidence is impossible."""
    require_possible(np.isnan(table).any(0), batch)
    return table.T.reshape(*batch, len(table))


@dataclass
class Factors:
    """Factors of one kind. Each array has a row for each of them.

    Their tables have axes for the observed variables, the hidden ones, the factors
    and the batch. Parity checks have no tables, but whether each must be odd.
    """

    hidden: Any
    observed: Any = None
    layers: Any = None
    are_checks: bool = False

    def at_evidence(self, table: Any, states: Any) -> Any:
        """Their tables, with the observed variables fixed for each row."""
        count, degree = self.hidden.shape
        table = np.broadcast_to(table, (*table.shape[:-2], count, table.shape[-1]))
        seen = () if self.observed is None else states[self.observed.T]
        if not self.are_checks:
            return self.picked(table, seen) if len(seen) else table
        is_odd = (table + sum(seen)) % 2 == 1
        if degree > 1:
            return is_odd
        return np.where([is_odd, ~is_odd] if degree else is_odd, -np.inf, 0.0)

    def picked(self, table: Any, states: Any) -> Any:
        """The entries at some states of the first axes, for each factor and row."""
        flat = table.reshape(-1, *table.shape[len(states) :])
        index = np.ravel_multi_index(tuple(states), table.shape[: len(states)])
        return np.take_along_axis(flat, np.array(index, ndmin=flat.ndim), 0)[0]


@dataclass(eq=False)
class FactorBlock:
    """Factors of one kind that are updated at once, and the slots of their edges."""

    kind: int
    members: Any
    slots: slice
    sizes: Any
    widths: Any

    def of(self, messages: Any) -> Any:
        """A view of their messages, in shape (slots, factors, rows)."""
        return messages[self.slots].reshape(-1, len(self.members), messages.shape[1])

    def logs(self, messages: Any) -> list[Any]:
        """Their messages for each argument, in shape (states, factors, rows)."""
        parts = np.split(self.of(messages), self.widths.cumsum()[:-1])
        return list(map(as_logs, parts, self.sizes))


class Graph:
    """The index arrays that the updates need, worked out once."""

    def __init__(self, sizes: Any, kinds: list[Factors]) -> None:
        self.sizes, self.kinds = sizes, kinds
        self.widths = np.where(sizes == 2, 1, sizes)
        self.starts = self.widths.cumsum() - self.widths
        # Where each variable's states begin and lie, in a table of them all.
        self.firsts = sizes.cumsum() - sizes
        self.spans = list(map(slice, self.firsts.tolist(), sizes.cumsum().tolist()))
        self.by_size = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        layers: dict[int, list[FactorBlock]] = {}
        owners, end = [np.zeros(0, int)], 0
        for k, kind in enumerate(kinds):
            if kind.hidden.shape[1] < 2:
                continue
            own = np.zeros(len(kind.hidden)) if kind.layers is None else kind.layers
            for layer in np.unique(own):
                members = np.flatnonzero(own == layer)
                owners += [self.slots(v).ravel() for v in kind.hidden[members].T]
                widths = self.widths[kind.hidden[0]]
                start, end = end, end + widths.sum() * len(members)
                block = FactorBlock(
                    k, members, slice(start, end), sizes[kind.hidden[0]], widths
                )
                layers.setdefault(layer, []).append(block)
        # For each slot of an edge, the slot of its variable.
        self.owners = np.concatenate(owners)
        self.degrees = np.bincount(self.owners, minlength=self.widths.sum())
        self.edges = np.argsort(self.owners, kind="stable")
        self.first_edges = self.degrees.cumsum() - self.degrees
        self.blocks = [block for blocks in layers.values() for block in blocks]
        self.stars = self.stars_of(self.blocks)
        self.layers = [(self.stars_of(layers[k]), layers[k]) for k in sorted(layers)]
        # The messages of a piece of a batch fit the cache, and its tables the memory.
        tables = [b for b in self.blocks if not kinds[b.kind].are_checks]
        entries = end + sum(b.sizes.prod() * len(b.members) for b in tables)
        in_cache = max(32, 2**17 // (end + self.widths.sum()))
        self.most_rows = max(1, min(in_cache, 2**22 // (1 + entries)))

    def slots(self, variables: Any) -> Any:
        """The slots of some variables of one size, with a column for each."""
        return self.starts[variables] + np.arange(self.widths[variables[0]])[:, None]

    def states(self, variables: Any) -> Any:
        """The same for their places in a table of all states."""
        return self.firsts[variables] + np.arange(self.sizes[variables[0]])[:, None]

    def logs(self, beliefs: Any, variables: Any) -> Any:
        return as_logs(beliefs[self.slots(variables)], self.sizes[variables[0]])

    def stars_of(self, blocks: list[FactorBlock]) -> list[tuple[Any, Any]]:
        """The variables' slots that some factors touch, by degree, with their edges."""
        touched = [self.owners[block.slots] for block in blocks]
        slots = np.unique(np.concatenate([self.owners[:0], *touched]))
        stars = []
        for degree in np.unique(self.degrees[slots]):
            own = slots[self.degrees[slots] == degree]
            places = self.first_edges[own] + np.arange(degree)[:, None]
            stars.append((own, self.edges[places]))
        return stars


@dataclass
class Messages:
    """The messages for some rows of a batch, and the tables that they come from."""

    graph: Graph
    tables: list[Any]
    # The factors that the evidence leaves with one variable, and with none.
    local: Any
    constant: Any
    to_variables: Any

    def __post_init__(self) -> None:
        self.rows = len(self.constant)
        self.own = {
            b: self.tables[b.kind][..., b.members, :] for b in self.graph.blocks
        }
        self.to_factors = np.empty_like(self.to_variables)

    @classmethod
    def uniform(cls, graph: Graph, states: Any, tables: Any) -> "Messages":
        rows, kinds = states.shape[1], graph.kinds
        tables = [k.at_evidence(x, states) for k, x in zip(kinds, tables, strict=True)]
        local, constant = np.zeros((graph.widths.sum(), rows)), np.zeros(rows)
        for kind, table in zip(kinds, tables, strict=True):
            if kind.hidden.shape[1] == 0:
                constant += table.sum(0)
            elif kind.hidden.shape[1] == 1:
                add_at(local, graph.slots(kind.hidden[:, 0]), as_slots(table))
        return cls(graph, tables, local, constant, np.zeros((len(graph.owners), rows)))

    def of_rows(self, kept: Any) -> "Messages":
        tables = [x if x.shape[-1] == 1 else x.compress(kept, -1) for x in self.tables]
        arrays = self.local, self.constant, self.to_variables
        return Messages(self.graph, tables, *(x.compress(kept, -1) for x in arrays))

    def update_variables(self, stars: Any) -> None:
        for slots, edges in stars:
            sums = without_each(np.add, self.to_variables[edges], self.local[slots])
            for own, total in zip(edges, sums, strict=True):
                self.to_factors[own] = total

    def update_factors(
        self, block: FactorBlock, damping: float, maximise: bool
    ) -> None:
        table = self.own[block]
        if self.graph.kinds[block.kind].are_checks:
            new = check_messages(block.of(self.to_factors), table, maximise)
        else:
            new = table_messages(table, block.logs(self.to_factors), maximise)
        old = block.of(self.to_variables)
        old[...] = damping * old + (1 - damping) * new if damping else new

    def update(self, number: int, damping: float, maximise: bool) -> None:
        """One round, counted from 1."""
        for stars, blocks in self.graph.layers:
            self.update_variables(stars)
            for block in blocks:
                self.update_factors(block, damping, maximise)
        if number % 16 == 0:  # a sure decoder's log-ratios grow without end
            sent = self.to_variables
            np.clip(sent, -1e100, 1e100, out=sent, where=np.isfinite(sent))

    def totals(self) -> Any:
        """The sum of all that each variable gets."""
        totals = self.local.copy()
        for slots, edges in self.graph.stars:
            totals[slots] += self.to_variables[edges].sum(0)
        return totals

    def beliefs(self) -> Any:
        """The totals, with nan throughout a row whose evidence is impossible."""
        totals = self.totals()
        is_impossible = self.constant == -np.inf
        for variables in self.graph.by_size:
            is_impossible |= np.isnan(self.graph.logs(totals, variables)).any((0, 1))
        totals[:, is_impossible] = np.nan
        return totals

    def log_probabilities(self) -> Any:
        """The normalised beliefs of all variables, one below another."""
        graph, beliefs = self.graph, self.beliefs()
        table = np.empty((graph.sizes.sum(), self.rows))
        for variables in graph.by_size:
            logs = graph.logs(beliefs, variables)
            table[graph.states(variables)] = logs - np.log(np.exp(logs).sum(0))
        return table

    def satisfied(self, beliefs: Any) -> Any:
        """Whether each row's best states pass every parity check."""
        passes, bits = np.ones(self.rows, bool), beliefs[self.graph.starts] < 0
        for kind, table in zip(self.graph.kinds, self.tables, strict=True):
            if kind.are_checks and kind.hidden.shape[1] > 1:
                passes &= (np.logical_xor.reduce(bits[kind.hidden.T]) == table).all(0)
        return passes

    def best(self) -> Any:
        """The log of the product of all factors, above each variable's best state."""
        graph, beliefs = self.graph, self.beliefs()
        states = np.empty((len(graph.sizes), self.rows), int)
        for variables in graph.by_size:
            states[variables] = graph.logs(beliefs, variables).argmax(0)
        value = np.where(self.satisfied(beliefs), 0.0, -np.inf)
        for kind, table in zip(graph.kinds, self.tables, strict=True):
            chosen = states[kind.hidden.T]
            if not (kind.are_checks and len(chosen) > 1):
                value += (kind.picked(table, chosen) if len(chosen) else table).sum(0)
        return np.vstack([np.where(np.isnan(beliefs[0]), np.nan, value), states])

    def bethe(self) -> Any:
        """log Z as the totals of the factors and the variables, over the edges'."""
        graph = self.graph
        self.update_variables(graph.stars)
        log_z = self.constant.copy()
        joints = np.zeros((graph.sizes.sum(), self.rows))
        for kind, table in zip(graph.kinds, self.tables, strict=True):
            if kind.hidden.shape[1] == 1:
                add_at(joints, graph.states(kind.hidden[:, 0]), table)
        for block in graph.blocks:
            log_z += self.factor_totals(block).sum(0)
            variables = graph.kinds[block.kind].hidden[block.members].T
            edges = block.logs(self.to_variables), block.logs(self.to_factors)
            for own, sent, received in zip(variables, *edges, strict=True):
                log_z -= log_total(sent + received, 0).sum(0)
                add_at(joints, graph.states(own), sent)
        log_z += np.logaddexp.reduceat(joints, graph.firsts).sum(0)
        return np.where(np.isnan(log_z), -np.inf, log_z)[None]

    def factor_totals(self, block: FactorBlock) -> Any:
        """The log of the sum of each factor times the messages that it gets."""
        table, incoming = self.own[block], block.logs(self.to_factors)
        if not self.graph.kinds[block.kind].are_checks:
            return log_total(sum(lined_up(incoming), table), (*range(len(incoming)),))
        ratios = block.of(self.to_factors)
        # The log-ratio that one more bit would get is that of the check holding.
        holds = check_messages(np.vstack([ratios, ratios[:1]]), table, False)[-1]
        return np.log1p(np.exp(-abs(ratios))).sum(0) - np.logaddexp(0, -holds)


@dataclass
class Propagation:
    """Runs the updates on a batch, a few rows at a time.

    A schedule is the number of rounds, the damping, and whether to maximise.
    """

    graph: Graph
    log_tables: Callable[[Any], list[Any]]
    observed: int

    def start(self, rows: int, inputs: Any) -> Messages:
        states = as_rows(rows, inputs[: self.observed]).astype(int)
        return Messages.uniform(self.graph, states, self.log_tables(inputs))

    def run(self, result: Any, given: Any, schedule: Any, stop: bool = False) -> Any:
        """The table that `result` takes from the last messages, with a column a row.

        With `stop`, a row leaves as soon as it passes every parity check.
        """
        sizes = self.graph.sizes
        if stop and not any(kind.are_checks for kind in self.graph.kinds):
            raise ValueError("stop_early needs a model with parity checks")
        heights = {Messages.bethe: 1, Messages.best: 1 + len(sizes)}
        height = heights.get(result, sizes.sum())

        def sweep(rows: int, inputs: Any) -> Any:
            messages = self.start(rows, inputs)
            table, active = np.empty((height, rows)), np.arange(rows)
            for number in range(1, schedule[0] + 1):
                messages.update(number, *schedule[1:])
                if stop and (done := messages.satisfied(messages.totals())).any():
                    table[:, active[done]] = result(messages.of_rows(done))
                    if done.all():
                        return table
                    messages, active = messages.of_rows(~done), active[~done]
            table[:, active] = result(messages)
            return table

        return self.in_pieces(sweep, height, given, schedule)

    def changes(self, given: Any, schedule: Any) -> Any:
        """The largest change in any belief, in shape (rounds, rows)."""

        def sweep(rows: int, inputs: Any) -> Any:
            messages = self.start(rows, inputs)
            before, changes = np.exp(messages.log_probabilities()), []
            for number in range(1, schedule[0] + 1):
                messages.update(number, *schedule[1:])
                after = np.exp(messages.log_probabilities())
                changes.append(abs(after - before).max(0))
                before = after
            return np.array(changes)

        return self.in_pieces(sweep, schedule[0], given, schedule)

    def in_pieces(self, sweep: Any, height: int, given: Any, schedule: Any) -> Any:
        rounds, damping, _ = schedule
        if not (isinstance(rounds, int | np.integer) and rounds >= 1):
            raise ValueError(f"rounds must be a whole number from 1, not {rounds!r}")
        if not 0 <= damping < 1:
            raise ValueError(f"damping must be in [0, 1), not {damping!r}")
        batch, inputs = given
        with np.errstate(all="ignore"):  # a logarithm may be infinite
            return run_in_pieces(sweep, batch, inputs, height, self.graph.most_rows)
