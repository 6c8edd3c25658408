"""Who sees whom, answered from SciPy's k-d trees.

A snapshot keeps the positions, not the pairs: in a crowd there are n² of those, while each agent's
nearest can be found in O(log n) time and constant memory.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from neuroevo.agents import arguments
from neuroevo.agents.arguments import Floats, Indices

MAX_PAIRS = 20_000_000
_CANDIDATES_AT_ONCE = 2**14  # few enough to stay in the processor's cache
_ROUNDING = 1e-12


class Senses:
    """What `Population.sense` returns. Its answers hold for that moment, whatever moves later.

    An agent at rest sees all round, and any agent sees another on its very spot.
    """

    def __init__(
        self,
        pos: Floats,
        vel: Floats,
        kind: Indices,
        kinds: Sequence[str],
        radius: ArrayLike,
        fov: float | None,
        wrap: ArrayLike | None,
    ) -> None:
        count, dim = pos.shape
        self._radius = arguments.amounts(radius, count, "radius").copy()
        self._wrap = None if wrap is None else arguments.lengths(wrap, dim, "wrap")
        self._pos = arguments.reals(pos, "pos").copy()
        if self._wrap is not None:
            # Twice, since a tiny negative number first rounds up to the extent itself.
            self._pos = self._pos % self._wrap % self._wrap
        self._cone: tuple[Floats, float] | None = None
        if fov is not None and arguments.number(fov, "fov") < math.tau:
            self._cone = arguments.reals(vel, "vel").copy(), math.cos(fov / 2)
        self._kind, self._kinds = kind.copy(), kinds
        # The trees only propose. They look a little further, and `_seen_at` decides.
        self._reach = float(self._radius.max(initial=0)) * (1 + _ROUNDING) + _ROUNDING
        self._trees: dict[int, tuple[Any, Indices]] = {}

    def __len__(self) -> int:
        return len(self._pos)

    def nearest_of(self, kind: str | int) -> tuple[Indices, Floats]:
        """For each agent, the index [n] and distance [n] of the nearest of a kind that it sees.

        They are -1 and infinity where it sees none. Of two equally near, it is the earlier.
        """
        index = arguments.kind_indices(kind, self._kinds)
        if index.ndim:
            raise ValueError(f"nearest_of takes one kind, not {kind!r}")
        return self._nearest({int(index): self._by_place})

    def nearest_kin(self, mask: ArrayLike | None = None) -> tuple[Indices, Floats]:
        """Like `nearest_of`, for each agent's own kind. With a mask, only those agents look."""
        lookers = self._by_place if mask is None else arguments.picked(mask, len(self))
        kinds = self._kind[lookers]
        return self._nearest({int(kind): lookers[kinds == kind] for kind in np.unique(kinds)})

    def offsets_to(self, others: ArrayLike) -> Floats:
        """The shortest way [n, dim] from each agent to the one at its index in `others` [n].

        It is zero where the index is -1.
        """
        targets, lookers = arguments.partners(others, len(self), "others"), np.arange(len(self))
        return self._offsets(lookers, np.where(targets < 0, lookers, targets))

    def pairs(self) -> tuple[Indices, Indices]:
        """Every sighting, as the indices of who sees and of who is seen, sorted in that order.

        Raises:
            ValueError: If over 20,000,000 pairs are in range. The other senses never list them.
        """
        tree = KDTree(self._pos, boxsize=self._wrap)
        if (count := tree.count_neighbors(tree, self._reach) - len(self)) > MAX_PAIRS:
            raise ValueError(
                f"{count:,} pairs are in range, past the cap of {MAX_PAIRS:,}. Sense with a "
                "smaller radius, or use nearest_of"
            )
        near = tree.query_pairs(self._reach, output_type="ndarray")
        both_ways = np.concat([near, near[:, ::-1]])
        lookers, seen = both_ways[np.isfinite(self._seen_at(*both_ways.T))].T
        order = np.lexsort((seen, lookers))
        return lookers[order], seen[order]

    def _nearest(self, lookers_by_kind: dict[int, Indices]) -> tuple[Indices, Floats]:
        nearest, distances = np.full(len(self), -1), np.full(len(self), np.inf)
        for kind, lookers in lookers_by_kind.items():
            candidates = 3  # itself, the nearest, and one to show that there is no tie
            while len(lookers):
                unsure = []
                size = max(_CANDIDATES_AT_ONCE // candidates, 1)
                for batch in np.split(lookers, range(size, len(lookers), size)):
                    nearest[batch], distances[batch], is_sure = self._ask(kind, batch, candidates)
                    unsure.append(batch[~is_sure])
                lookers, candidates = np.concat(unsure), 4 * candidates
        return nearest, distances

    def _ask(
        self, kind: int, lookers: Indices, candidates: int
    ) -> tuple[Indices, Floats, NDArray[np.bool]]:
        """The nearest seen among so many candidates, and whether no further one could beat it."""
        tree, members = self._tree(kind)
        ranges, found = tree.query(self._pos[lookers], candidates, distance_upper_bound=self._reach)
        others = members[found.T]  # candidates first, as NumPy is slow along a short last axis
        distances = np.where(others < 0, np.inf, self._seen_at(lookers, others))
        least = distances.min(0)
        earliest = np.where(distances == least, others, len(self)).min(0)
        is_sure = ranges[:, -1] > np.minimum(least, self._radius[lookers]) * (1 + _ROUNDING)
        return np.where(np.isinf(least), -1, earliest), least, is_sure

    def _tree(self, kind: int) -> tuple[Any, Indices]:
        """A kind's tree, and its members' indices with a last -1 for SciPy's "none"."""
        if kind not in self._trees:
            members = self._by_place[self._kind[self._by_place] == kind]
            # A tree cannot split a heap of clones, and only a spot's first two can be nearest.
            pos = self._pos[members]
            members = np.delete(members, np.flatnonzero((pos[2:] == pos[:-2]).all(1)) + 2)
            tree = KDTree(self._pos[members], boxsize=self._wrap, balanced_tree=False)
            self._trees[kind] = tree, np.append(members, -1)
        return self._trees[kind]

    @cached_property
    def _by_place(self) -> Indices:
        """All agents, sorted by position: successive queries then read the same memory."""
        return np.lexsort(self._pos.T)

    def _seen_at(self, lookers: Indices, others: Indices) -> Floats:
        """The distance from each looker to each other, or infinity if it cannot see that one."""
        offsets = self._offsets(lookers, others)
        distances = np.sqrt(_dot(offsets, offsets))
        is_seen = (others != lookers) & (distances <= self._radius[lookers])
        if self._cone is not None:
            vel, cosine = self._cone[0][lookers], self._cone[1]
            edge = (cosine - _ROUNDING) * distances * np.sqrt(_dot(vel, vel))
            is_seen &= _dot(offsets, vel) >= edge
        return np.where(is_seen, distances, np.inf)

    def _offsets(self, lookers: Indices, others: Indices) -> Floats:
        offsets = self._pos.take(others, 0) - self._pos.take(lookers, 0)
        if self._wrap is not None:
            offsets -= self._wrap * np.rint(offsets / self._wrap)
        return offsets


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", first, second))
