"""Ranking by several objectives, float64 [N, objectives], each of which is maximised."""

from functools import lru_cache

import numpy as np
import torch
from torch.quasirandom import SobolEngine

from neuroevo.algorithms.elites.store import Array
from neuroevo_envs.compiled import compiled, kernel

_HUGE = 1e300
_NOBODY = -1
_MAX_EXACT_POINTS = {2: np.inf, 3: np.inf, 4: np.inf, 5: 1000, 6: 250}
"""By objectives. Past these, an estimate of the hypervolume is much quicker."""
_HYPERVOLUME_SAMPLES = 2**15


def fronts(values: Array) -> Array:
    """[N]: 0 for those that none dominates, 1 for those that only these dominate, and so on."""
    found, latest, earlier = np.empty((3, len(values)), np.int64)
    _sort_into_fronts(np.ascontiguousarray(values), best_first(values), found, latest, earlier)
    return found


def crowding(values: Array, fronts: Array) -> Array:
    """[N]: the room between each one's neighbours in its front. It is infinite at the ends."""
    room = np.zeros(len(fronts))
    for objective in np.ascontiguousarray(values.T):
        _add_room(objective, fronts, np.lexsort((objective, fronts)), room)
    return room


def standing(values: Array) -> tuple[Array, Array]:
    """All indices, by front and then from the least crowded, and each one's front.

    Copies of an earlier point come last in their front, and crowd nobody.
    """
    front, order = fronts(values), best_first(values)
    is_distinct = np.ones(len(values), bool)
    is_distinct[order[1:]] = (values[order[1:]] != values[order[:-1]]).any(1)
    room = np.full(len(values), -1.0)
    room[is_distinct] = crowding(values[is_distinct], front[is_distinct])
    return np.lexsort((-room, front)), front


def best_first(values: Array) -> Array:
    """All indices, by the first objective, then by the second, and so on."""
    return np.lexsort(-values.T[::-1])


def hypervolume(values: Array, reference: Array) -> float:
    """The volume above `reference` that they dominate. For many objectives, it is an estimate."""
    import moocore  # which would slow the start of every run

    points = values[((values > reference) & np.isfinite(values)).all(1)]
    if not len(points):
        return 0.0
    if len(points) <= _MAX_EXACT_POINTS.get(len(reference), 0):
        return float(moocore.hypervolume(points, reference, maximise=True))
    return _union_volume(points - reference)


def _union_volume(corners: Array) -> float:
    """An estimate for boxes from the origin to `corners`, after Karp and Luby (1983).

    Samples are drawn inside the boxes, and one that lies in k of them counts 1 / k. Unlike samples
    of the space around them, these do not grow rare as objectives are added.
    """
    logs = np.log(corners).sum(1)
    ends = np.exp(logs - logs.max()).cumsum()
    draws = _draws(corners.shape[1])
    boxes = ends.searchsorted((np.arange(len(draws)) + 0.5) / len(draws) * ends[-1])
    covers = np.zeros(len(draws))
    _count_covers(np.ascontiguousarray(corners), draws * corners[boxes], covers)
    return float(np.exp(logs.max()) * ends[-1] * (1 / covers).mean())


@lru_cache(maxsize=1)
def _draws(objectives: int) -> Array:
    """Always the same, so that the estimate changes only with the front."""
    sobol = SobolEngine(objectives, scramble=True, seed=0)
    return sobol.draw(_HYPERVOLUME_SAMPLES, dtype=torch.float64).numpy()


@kernel
def _count_covers(corners: Array, samples: Array, covers: Array) -> None:
    """For each sample, how many boxes hold it."""
    boxes, objectives = corners.shape
    for sample in range(len(samples)):
        for box in range(boxes):
            objective = 0
            while objective < objectives and samples[sample, objective] <= corners[box, objective]:
                objective += 1
            covers[sample] += objective == objectives


@kernel
def _sort_into_fronts(
    values: Array, order: Array, found: Array, latest: Array, earlier: Array
) -> None:
    """In this order none dominates one before it, so each joins the first front that lets it.

    A front is a chain, from its `latest` member through each one's `earlier`.
    """
    count = 0
    for point in order:
        low, high = 0, count
        while low < high:
            middle = (low + high) // 2
            if _is_dominated(values, point, latest[middle], earlier):
                low = middle + 1
            else:
                high = middle
        earlier[point] = latest[low] if low < count else _NOBODY
        found[point], latest[low], count = low, point, max(count, low + 1)


@compiled
def _is_dominated(values: Array, point: int, member: int, earlier: Array) -> bool:
    objectives = values.shape[1]
    while member != _NOBODY:
        is_better = is_worse = False
        for objective in range(objectives):
            is_better |= values[member, objective] > values[point, objective]
            is_worse |= values[member, objective] < values[point, objective]
        if is_better and not is_worse:
            return True
        # With two objectives, a front's latest member is its best in the second.
        member = earlier[member] if objectives > 2 else _NOBODY
    return False


@kernel
def _add_room(objective: Array, fronts: Array, order: Array, room: Array) -> None:
    """`order` is by front, and then by the objective."""
    first = 0
    for last in range(len(order)):
        if last + 1 < len(order) and fronts[order[last + 1]] == fronts[order[last]]:
            continue
        span = _gap(objective, order[first], order[last])
        for place in range(first + 1, last if span > 0 else 0):
            room[order[place]] += _gap(objective, order[place - 1], order[place + 1]) / span
        room[order[first]] = room[order[last]] = np.inf
        first = last + 1


@compiled
def _gap(objective: Array, lower: int, higher: int) -> float:
    """It is finite, even between infinities."""
    low, high = objective[lower], objective[higher]
    return float(min(max(high, -_HUGE), _HUGE) - min(max(low, -_HUGE), _HUGE))
