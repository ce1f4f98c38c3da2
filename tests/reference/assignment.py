"""Assignment by the rule in docs/numerics.md, by brute force, and a DETR's costs."""

import itertools

import numpy as np


def _search(costs, start, owners, prices, max_cost):
    """Changes the owners and the prices."""
    distances, paths = np.full(len(prices), np.inf), [[]] * len(prices)
    seeker, path, offset, radius = start, [], 0.0, 0.0
    best_path, least_offset, reached = [], 0.0, np.zeros(len(prices), bool)
    while True:
        tried = costs[seeker] + prices + offset
        for target in np.flatnonzero((tried <= distances) & ~reached):
            distances[target], paths[target] = tried[target], path
        target = np.lexsort((owners >= 0, np.where(reached, np.inf, distances)))[0]
        distance = np.inf if reached[target] else distances[target]
        if distance == np.inf or distance > least_offset + max_cost:
            break
        seeker, path, radius = owners[target], [*paths[target], target], distance
        if seeker < 0:
            best_path = path
            break
        reached[target], offset = True, distance - (costs[seeker, target] + prices[target])
        if offset < least_offset:
            best_path, least_offset = path, offset
    prices[reached] += radius - distances[reached]
    owners[best_path] = [start, *owners[best_path]][:-1]


def assign(costs, max_cost=np.inf):
    """The pairs of (row, column) of least cost, with the library's choice among equal optima."""
    if costs.shape[0] > costs.shape[1]:
        return [(row, column) for column, row in assign(costs.T, max_cost)]
    costs = np.where(np.isfinite(costs), np.float64(costs), np.inf)
    owners, prices, waiting = np.full(costs.shape[1], -1), np.zeros(costs.shape[1]), []
    for seeker, line in enumerate(costs):
        if line.min() == np.inf or line.min() > max_cost:
            continue
        if owners[line.argmin()] < 0:
            owners[line.argmin()] = seeker
        else:
            waiting.append(seeker)
    for seeker in waiting:
        _search(costs, seeker, owners, prices, max_cost)
    return [(owner, target) for target, owner in enumerate(owners) if owner >= 0]


def every_choice(costs):
    """The costs of the pairs, for every set of allowed pairs."""
    rows, columns = costs.shape
    for count in range(min(rows, columns) + 1):
        for own_rows in itertools.combinations(range(rows), count):
            for own_columns in itertools.permutations(range(columns), count):
                chosen = np.float64(costs[list(own_rows), list(own_columns)])
                if np.isfinite(chosen).all():
                    yield chosen


def class_costs(logits, labels, class_cost="focal", alpha=0.25, gamma=2.0):
    """[Q, G] for one image."""
    powers = np.exp(np.float64(logits))
    if class_cost == "softmax":
        return -(powers / powers.sum(1, keepdims=True))[:, labels]
    p = (powers / (1 + powers))[:, labels]
    as_object = alpha * (1 - p) ** gamma * -np.log(p + 1e-8)
    return as_object - (1 - alpha) * p**gamma * -np.log(1 - p + 1e-8)
