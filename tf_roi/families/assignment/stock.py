"""Assignment in stock ops, by the rules and in the words of cc/families/assignment/search.h.

All P problems take each step together. Each has one more seeker and one more target, which stand
for nobody, and whose pairs are all forbidden.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.wide import Wide


class _Magnitudes(NamedTuple):
    smallest: float  # A cost below it is 0.
    largest: float  # A problem with a cost above it is scaled down, so that no sum overflows.
    far: float  # In place of infinity, which LiteRT's minimum does not give.


_MAGNITUDES = {
    tf.float32: _Magnitudes(2.0**-126, 2.0**96, 2.0**120),
    tf.float64: _Magnitudes(2.0**-900, 2.0**992, 2.0**1016),
}
_SCALE = 2.0**-32


class _Search(NamedTuple):
    goes_on: tf.Tensor  # This and the next six are [P, 1].
    seeker: tf.Tensor
    via: tf.Tensor
    end: tf.Tensor
    offset: Wide
    least_offset: Wide
    radius: Wide
    distances: Wide  # This and the next two are [P, targets].
    previous: tf.Tensor
    is_reached: tf.Tensor


def _add(a: Wide, b: Wide) -> Wide:
    """In about the digits of the kernels' float64, which LiteRT, OpenVINO and TPUs lack."""
    if a.high.dtype == tf.float64:
        return _exactly(a.high + b.high)
    return a.plus(b).tidied()


def _subtract(a: Wide, b: Wide) -> Wide:
    return _add(a, Wide(-b.high, -b.low))


def _exactly(values: tf.Tensor) -> Wide:
    return Wide(values, tf.zeros_like(values))


def _where(condition: tf.Tensor, a: Wide, b: Wide) -> Wide:
    return Wide(tf.where(condition, a.high, b.high), tf.where(condition, a.low, b.low))


def _least(condition: tf.Tensor, values: Any, otherwise: Any, axis: int = -1) -> tf.Tensor:
    return tf.reduce_min(tf.where(condition, values, otherwise), axis, keepdims=True)


def _any(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(flags, tf.int32)) > 0


class _Solver:
    def __init__(self, lines: tf.Tensor, max_cost: tf.Tensor, far: tf.Tensor) -> None:
        """`lines` are the costs, [P, seekers, targets], and `max_cost` is [P, 1]."""
        self._lines, self._max_cost, self._far = lines, max_cost, far
        _, seekers, self._width = tensors.sizes(lines, 3)
        self._seekers, self._targets = tf.range(seekers)[None], tf.range(self._width)[None]
        self._no_seeker, self._no_target = seekers - 1, self._width - 1

    def solve(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Each seeker's target and each target's seeker, or -1."""

        def search_once(_: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
            waits, owners, prices = state[0], state[1], Wide(*state[2:])
            start = _least(waits, self._seekers, self._no_seeker)
            found = self._search(start, owners, prices)
            raised = _add(prices, _subtract(found.radius, found.distances))
            return [
                waits & tf.not_equal(self._seekers, start),
                self._move_owners(start, owners, found),
                *_where(found.is_reached, raised, prices),
            ]

        waits, owners = self._ask_for_cheapest()
        state = [waits, owners, *_exactly(tf.zeros_like(owners, self._lines.dtype))]
        owners = tensors.repeat(search_once, state, lambda _, waits, *rest: _any(waits))[1]
        owners = tf.where(owners < self._no_seeker, owners, -1)
        owns = tf.equal(owners[:, None], self._seekers[:, :, None])
        targets = _least(owns, self._targets[None], self._no_target)[:, :, 0]
        return tf.where(targets < self._no_target, targets, -1), owners

    def _ask_for_cheapest(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Which seekers must search, and each target's owner."""
        least, targets = tf.reduce_min(self._lines, 2, keepdims=True), self._targets[None]
        wanted = _least(tf.equal(self._lines, least), targets, self._no_target)
        asks = (least < self._far) & (least <= self._max_cost[:, None])
        is_asked = asks & tf.equal(wanted, targets)
        owners = _least(is_asked, self._seekers[:, :, None], self._no_seeker, 1)[:, 0]
        has_lost = tf.not_equal(tensors.take(owners, wanted[:, :, 0]), self._seekers)
        return asks[:, :, 0] & has_lost, owners

    def _search(self, start: tf.Tensor, owners: tf.Tensor, prices: Wide) -> _Search:
        nobody = tf.zeros_like(start) + self._no_target
        zero = _exactly(tf.zeros_like(start, self._lines.dtype))
        first = _Search(
            goes_on=start < self._no_seeker,
            seeker=start,
            via=nobody,
            end=nobody,
            offset=zero,
            least_offset=zero,
            radius=zero,
            distances=_exactly(tf.zeros_like(prices.high) + self._far),
            previous=tf.zeros_like(owners) + self._no_target,
            is_reached=tf.zeros_like(owners) > 0,
        )

        def step(_: tf.Tensor, *flat: tf.Tensor) -> list[tf.Tensor]:
            search = self._relax(tf.nest.pack_sequence_as(first, flat), prices)
            return tf.nest.flatten(self._reach(search, owners, prices))

        last = tensors.repeat(step, tf.nest.flatten(first), lambda _, goes_on, *rest: _any(goes_on))
        return tf.nest.pack_sequence_as(first, last)

    def _relax(self, search: _Search, prices: Wide) -> _Search:
        costs = tensors.take(self._lines, search.seeker)[:, 0]
        tried = _add(_add(Wide(costs), prices), search.offset)
        is_open = search.goes_on & (costs < self._far) & ~search.is_reached
        counts = is_open & ~search.distances.is_below(tried)
        return search._replace(
            distances=_where(counts, tried, search.distances),
            previous=tf.where(counts, search.via, search.previous),
        )

    def _find_nearest(self, search: _Search, owners: tf.Tensor) -> tuple[Wide, tf.Tensor]:
        is_nearest, parts = ~search.is_reached, []
        for part in search.distances:
            parts.append(_least(is_nearest, part, self._far))
            is_nearest &= tf.equal(part, parts[-1])
        ranks = tf.where(owners < self._no_seeker, self._targets, self._targets - self._width)
        rank = _least(is_nearest, ranks, self._no_target)
        return Wide(*parts), tf.where(rank < 0, rank + self._width, rank)

    def _reach(self, search: _Search, owners: tf.Tensor, prices: Wide) -> _Search:
        distance, target = self._find_nearest(search, owners)
        gives_up = _add(search.least_offset, Wide(self._max_cost)).is_below(distance)
        reaches = search.goes_on & (distance.high < self._far) & ~gives_up
        owner = tensors.take(owners, target)
        goes_on = reaches & (owner < self._no_seeker)
        cost = tensors.take(tensors.take(self._lines, owner)[:, 0], target)
        pays = _add(Wide(cost), Wide(*(tensors.take(part, target) for part in prices)))
        offset = _subtract(distance, pays)
        is_best = goes_on & offset.is_below(search.least_offset)
        return search._replace(
            goes_on=goes_on,
            seeker=owner,
            via=target,
            end=tf.where(is_best | (reaches & ~goes_on), target, search.end),
            offset=offset,
            least_offset=_where(is_best, offset, search.least_offset),
            radius=_where(reaches, distance, search.radius),
            is_reached=search.is_reached | (goes_on & tf.equal(self._targets, target)),
        )

    def _move_owners(self, start: tf.Tensor, owners: tf.Tensor, search: _Search) -> tf.Tensor:
        def move(_: tf.Tensor, target: tf.Tensor, owners: tf.Tensor) -> list[tf.Tensor]:
            previous = tensors.take(search.previous, target)
            mover = tf.where(previous < self._no_target, tensors.take(owners, previous), start)
            is_taken = tf.equal(self._targets, target) & (target < self._no_target)
            return [previous, tf.where(is_taken, mover, owners)]

        def goes_on(_: tf.Tensor, target: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
            return _any(target < self._no_target)

        return tensors.repeat(move, [search.end, owners], goes_on)[1]


def _real_lengths(counts: Sequence[tf.Tensor], problems: Any, length: Any) -> tf.Tensor:
    """[P, 1]. A count that is out of range gives 0."""
    is_real, _ = tensors.real_rows([tf.reshape(x, [problems]) for x in counts], problems, length)
    return tf.reduce_sum(tf.cast(is_real, tf.int32), 1, keepdims=True)


def _as_lines(costs: tf.Tensor, heights: tf.Tensor, widths: tf.Tensor) -> tuple[Any, Any]:
    """The costs as [P, seekers, targets], and whether each is real and finite."""
    problems, rows, columns = tensors.sizes(costs, 3)
    are_known = isinstance(rows, int) and isinstance(columns, int)
    shorter, longer = (min, max) if are_known else (tf.minimum, tf.maximum)
    seekers = tf.range(shorter(rows, columns) + 1)[None, :, None]
    targets = tf.range(longer(rows, columns) + 1)[None, None]
    heights, widths = heights[:, None], widths[:, None]
    row = tf.minimum(tf.where(widths < heights, targets, seekers), heights)
    column = tf.minimum(tf.where(widths < heights, seekers, targets), widths)
    first_row = tf.range(problems)[:, None, None] * (rows + 1)
    table = tf.reshape(tf.pad(costs, [[0, 0], [0, 1], [0, 1]]), [-1])
    lines = tf.gather(table, (first_row + row) * (columns + 1) + column)
    return lines, (row < heights) & (column < widths) & tensors.is_finite(lines)


def _solver_for(lines: tf.Tensor, is_allowed: tf.Tensor, max_cost: float) -> _Solver:
    real = lines.dtype
    smallest, largest, far = (hidden.constant(x, real) for x in _MAGNITUDES[real])
    lines = tensors.choose(is_allowed & (tf.abs(lines) >= smallest), lines, 0)
    huge = tf.reduce_sum(tf.cast(tf.abs(lines) > largest, tf.int32), [1, 2])[:, None]
    scale = tensors.choose(huge > 0, hidden.constant(_SCALE, real), 1)
    with np.errstate(over="ignore"):
        max_cost = float(real.as_numpy_dtype(max_cost))
    if math.isinf(max_cost):
        limit = tf.zeros_like(scale) + (far if max_cost > 0 else -far)
    else:
        max_cost *= abs(max_cost) >= _MAGNITUDES[real].smallest
        limit = tf.maximum(tf.minimum(hidden.constant(max_cost, real) * scale, far), -far)
    return _Solver(tf.where(is_allowed, lines * scale[:, None], far), limit, far)


def linear_assignment(
    costs: tf.Tensor,
    row_counts: Sequence[tf.Tensor],
    column_counts: Sequence[tf.Tensor],
    *,
    maximize: bool,
    max_cost: str,
    Tindex: tf.DType,
) -> list[tf.Tensor]:
    *leading, rows, columns = tensors.all_sizes("costs", costs)
    problems, sign = tensors.product(leading), -1 if maximize else 1
    costs = tf.reshape(tf.stop_gradient(-costs if maximize else costs), [problems, rows, columns])
    heights = _real_lengths(row_counts, problems, rows)
    widths = _real_lengths(column_counts, problems, columns)
    solver = _solver_for(*_as_lines(costs, heights, widths), sign * float(max_cost))
    of_seekers, of_targets = solver.solve()

    def partners(length: Any, seeks: tf.Tensor) -> tf.Tensor:
        places = tf.minimum(tf.range(length)[None], tensors.sizes(of_seekers, 2)[1] - 1)
        found = tf.where(seeks, tensors.take(of_seekers, places), of_targets[:, :length])
        return tf.reshape(tf.cast(found, Tindex), [*leading, length])

    return [partners(rows, widths >= heights), partners(columns, widths < heights)]
