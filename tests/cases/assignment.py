"""Cases of assignment. Most have many optima, of which every backend must take the same one."""

import dataclasses
import functools

import numpy as np

from tests.cases import Case, memo
from tests.reference import assignment
from tests.support.lazy import tf_roi

COST_KINDS = ["tied", "random", "forbidden", "sparse", "badly_scaled", "products"]


def draw_costs(rng, kind, shape):
    """Exact in float32, and so are their sums in float64."""
    fine = rng.integers(-(2**16), 2**20, shape) / 2**20
    tied, chance = rng.integers(-1, 4, shape) / 4, rng.random(shape)
    odd = rng.choice([np.nan, np.inf, -np.inf], shape)
    if kind == "products":  # Every search goes through all the owners.
        return np.zeros(shape) + np.outer(*(np.arange(1, side + 1) for side in shape[-2:])) / 64
    return {
        "tied": tied,
        "random": fine,
        "forbidden": np.where(chance < 0.6, odd, tied),
        "sparse": np.where(chance * max(shape[-2:]) > 1.5, odd, fine),
        "badly_scaled": np.where(chance < 0.8, 1e9, np.round(fine * 16) / 2**14),
    }[kind]


@dataclasses.dataclass
class AssignCase(Case):
    costs: np.ndarray
    counts: dict = dataclasses.field(default_factory=dict)
    maximize: bool = False
    max_cost: float | None = None
    dtype: str = "float32"
    index_dtype: str = "int64"
    unit: float = 1  # The kernels get the costs and max_cost times this power of two.

    @property
    def settings(self):
        max_cost = None if self.max_cost is None else self.max_cost * self.unit
        return {"maximize": self.maximize, "max_cost": max_cost, "index_dtype": self.index_dtype}

    def arguments(self, tensor):
        counts = {name: tensor(x, self.index_dtype) for name, x in self.counts.items()}
        return [tensor(self.costs * self.unit, self.dtype), counts]

    def call(self, costs, counts):
        return tf_roi.linear_assignment(costs, **counts, **self.settings)

    @memo.shared_property
    def expected(self):
        *leading, height, width = self.costs.shape
        columns, rows = np.full((*leading, height), -1), np.full((*leading, width), -1)
        sign = -1 if self.maximize else 1
        max_cost = np.inf if self.max_cost is None else sign * self.max_cost
        for problem in np.ndindex(*leading):
            real = tuple(
                slice(self.counts[name][problem] if name in self.counts else None)
                for name in ("row_counts", "column_counts")
            )
            for row, column in assignment.assign(sign * self.costs[problem][real], max_cost):
                columns[problem][row], rows[problem][column] = column, row
        return columns, rows

    def check(self, *found):
        for own, expected in zip(found, self.expected, strict=True):
            np.testing.assert_array_equal(own, expected.astype(self.index_dtype), strict=True)


def _random(seed):
    rng = np.random.default_rng(seed)
    leading, sides = [(3,), (2, 2), (4,), ()][seed % 4], rng.integers(1, 24, 2)
    costs, counts = draw_costs(rng, COST_KINDS[seed % 5], (*leading, *sides)), {}
    for name, side in zip(("row_counts", "column_counts"), sides, strict=True):
        if rng.random() < 0.4:
            counts[name] = np.asarray(rng.integers(side // 2, side + 1, leading))
    return AssignCase(
        costs,
        counts,
        maximize=seed % 3 == 1,
        max_cost=[None, None, 0.25, None, None, 0.0, 0.0625][seed % 7],
        dtype="float64" if seed % 6 == 2 else "float32",
        index_dtype="int32" if seed % 7 == 3 else "int64",
    )


def of_kind(kind, *shape, **others):
    return AssignCase(draw_costs(np.random.default_rng(0), kind, shape), **others)


@functools.cache
def cases():
    odd_counts = {"row_counts": np.array([0, 3, 9, 9]), "column_counts": np.array([5, 7, 0, 2])}
    return {f"random_{seed}": _random(seed) for seed in range(35)} | {
        "no_problems": of_kind("tied", 0, 3, 2),
        "no_rows": of_kind("tied", 2, 0, 3),
        "no_columns": of_kind("tied", 2, 3, 0),
        "no_rows_and_no_columns": of_kind("tied", 2, 0, 0),
        "counts_turn_the_sides": of_kind("tied", 4, 9, 7, counts=odd_counts),
        "all_forbidden": AssignCase(np.full((2, 3, 4), np.nan)),
        "nothing_is_cheap_enough": of_kind("tied", 2, 4, 4, max_cost=-np.inf),
        "long_paths": of_kind("products", 1, 12, 13),
        "huge_float32": of_kind("products", 1, 7, 7, unit=2.0**127),
        "huge_float64": of_kind("tied", 3, 9, 9, dtype="float64", max_cost=0.5, unit=2.0**1023),
        "wide": of_kind("forbidden", 2, 20, 300),
        "tall": AssignCase(of_kind("products", 1, 300, 9).costs[:, ::-1]),
    }
