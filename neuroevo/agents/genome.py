"""Named genes in [0, 1], and how a child comes by them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo.agents import arguments
from neuroevo.agents.arguments import Floats
from neuroevo.agents.population import Population

# Reflected, a step this wide is already uniform. A far wider one would round a gene's digits away.
_WIDEST_SIGMA = 1e3


class Crossover(StrEnum):
    """The ways to mix two parents' genes, for `reproduce`."""

    UNIFORM = "uniform"
    """A fair coin picks the source of each gene."""

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"unknown crossover {value!r}. Choose from: {', '.join(cls)}")


class Genome:
    """Names for the columns of `pop.genome`. Each gene is from 0 to 1, and new agents have zeros.

    `genome[name]` is a writable view of one column, and an unknown name is a `KeyError`. The
    arguments are kept as `pop`, `names` and `weight_count`.

    Args:
        pop: It gets the float64 field `genome`, unless it has a float field of that shape.
        genes: For each name, the range `(lo, hi)` of its trait. `lo` may be above `hi`.
        weight_count: How many columns without names follow, for a brain.

    Raises:
        ValueError: If there is no column at all, `weight_count` is negative, a range is not a
            finite pair, or `pop.genome` has the wrong type or shape.

    Examples:
        >>> genome = Genome(Population(2), {"speed": (1.0, 3.0)})
        >>> genome["speed"] = [0.0, 0.5]
        >>> genome.trait("speed").tolist()
        [1.0, 2.0]
    """

    def __init__(
        self, pop: Population, genes: Mapping[str, tuple[float, float]], *, weight_count: int = 0
    ) -> None:
        if not isinstance(genes, Mapping):
            raise ValueError(f"genes should map names to (lo, hi) ranges, not be {genes!r}")
        self._ranges = {name: _range(name, pair) for name, pair in genes.items()}
        self.pop = pop
        self.names = tuple(genes)
        self.weight_count = arguments.whole(weight_count, "weight_count")
        shape = len(pop), len(self.names) + self.weight_count
        if not shape[1]:
            raise ValueError("a genome needs at least one gene or weight")
        if (present := genes_of(pop)) is None:
            pop.add_field("genome", np.broadcast_to(0.0, shape))
        elif present.shape != shape:
            raise ValueError(f"pop.genome should have the shape {shape}, not {present.shape}")

    def __getitem__(self, name: str) -> Floats:
        """A writable view [n] of a gene, in the population as it is now."""
        if name not in self._ranges:
            raise KeyError(name)
        return self.pop.genome[:, self.names.index(name)]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self[name][:] = arguments.reals(values, name)

    @property
    def weights(self) -> Floats:
        """A writable view [n, weight_count] of the columns after the named ones."""
        return self.pop.genome[:, len(self.names) :]

    def trait(self, name: str) -> Floats:
        """What a gene stands for, [n]: `lo + gene * (hi - lo)`. An unknown name is a ValueError."""
        if name not in self._ranges:
            raise ValueError(f"unknown gene {name!r}: the genes are {self.names}")
        lo, hi = self._ranges[name]
        return lo + self[name] * (hi - lo)

    def randomize(self, rng: np.random.Generator) -> None:
        """Draw every gene uniformly, weights too."""
        self.pop.genome[:] = arguments.generator(rng).random(self.pop.genome.shape)


def genes_of(pop: Population) -> NDArray[np.floating[Any]] | None:
    """`pop.genome`, if there is one."""
    if not hasattr(pop, "genome"):
        return None
    if "genome" not in pop.fields or pop.genome.dtype.kind != "f":
        raise ValueError("pop.genome should be a float field, as Genome or add_field makes")
    return pop.genome


def crossed(first: NDArray[Any], second: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    return np.where(rng.random(first.shape) < 0.5, first, second)


def mutated(
    genes: NDArray[Any], chance: float, sigma: float, rng: np.random.Generator
) -> NDArray[Any]:
    """A copy in which some genes have taken a normal step, between mirrors at 0 and 1."""
    is_hit = rng.random(genes.shape) < chance
    moved = genes[is_hit] + rng.normal(0, min(sigma, _WIDEST_SIGMA), np.count_nonzero(is_hit))
    folded = np.abs(moved) % 2
    result = genes.copy()
    result[is_hit] = np.minimum(folded, 2 - folded)
    return result


def _range(name: str, pair: ArrayLike) -> tuple[float, float]:
    ends = arguments.reals(pair, f"the range of {name!r}")
    if ends.shape != (2,):
        raise ValueError(f"the range of {name!r} should be a pair (lo, hi), not {pair!r}")
    return float(ends[0]), float(ends[1])
