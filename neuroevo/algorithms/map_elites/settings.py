"""The settings of MAP-Elites."""

import math
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from neuroevo.algorithms.cma import search
from neuroevo.algorithms.elites.elitist import ElitistSettings
from neuroevo.algorithms.ga.genetic import Rising
from neuroevo_envs.core.errors import InputError

GRID_KEYS, GRID_DESCRIPTORS = ("cells", "ranges"), 4
"""Defaults give a grid to whoever sets one of these keys, or has no more descriptors than this."""

_MAX_CELLS, _MAX_NICHES = 2**24, 2**12
_MAX_ARCHIVE_GENES = 2**30
"""In float32 and with the store's slack, 6 GiB, which a checkpoint can hold."""


class MAPElitesSettings(ElitistSettings):
    """MAP-Elites, which keeps the fittest genome for each kind of behaviour.

    Attributes:
        cells: For each descriptor, how many parts its range is cut into.
        ranges: `[low, high]` for each descriptor. Without them, the grid stretches over all that it
            has met.
        niches: In place of `cells` and `ranges`, an archive with no grid: so many cells, which
            spread over the behaviours that it has met. It takes any number of descriptors.
        emitter: How children are made: `iso_line`, `cma`, or `both`, which gives each half.
        iso_sigma: The standard deviation of the noise on each gene.
        line_sigma: That of a step towards a second parent.
        cma_emitters: How many CMA-ES searches there are.
        cma_sigma: Their first step size.
        covariance: Theirs, as for `cma`.
        qd_offset: Taken off each elite's fitness in the QD score. Set it to the lowest fitness, if
            that is negative.
    """

    kind: Literal["map_elites"] = "map_elites"
    population: int = Field(256, ge=2)
    cells: tuple[Annotated[int, Field(ge=1)], ...] = Field((16, 16), min_length=1, max_length=16)
    ranges: tuple[Annotated[tuple[float, float], Rising], ...] | None = None
    niches: Annotated[int, Field(ge=1, le=_MAX_NICHES)] | None = None
    emitter: Literal["iso_line", "cma", "both"] = "iso_line"
    iso_sigma: float = Field(0.01, ge=0, le=1e6)
    line_sigma: float = Field(0.2, ge=0, le=1e6)
    cma_emitters: int = Field(2, ge=1, le=1000)
    cma_sigma: float = Field(0.5, gt=0, le=search.MAX_SIGMA)
    covariance: search.Covariance = "auto"
    qd_offset: float = 0

    fixed: ClassVar[tuple[str, ...]] = (
        *ElitistSettings.fixed,
        *("cells", "ranges", "niches", "emitter", "cma_emitters", "covariance"),
    )

    @property
    def descriptor_count(self) -> int:
        return 1 if self.niches else len(self.cells)

    @property
    def takes_any_descriptors(self) -> bool:
        return bool(self.niches)

    @property
    def searches(self) -> int:
        return 0 if self.emitter == "iso_line" else self.cma_emitters

    def for_searches(self, children: int) -> int:
        """How many of a generation's children the CMA emitters may give."""
        return children // 2 if self.emitter == "both" else children

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if (count := math.prod(self.cells)) > _MAX_CELLS:
            raise InputError(f"an archive of {count:,} cells is past the limit of {_MAX_CELLS:,}")
        if self.ranges is not None and len(self.ranges) != len(self.cells):
            raise InputError(
                f"cells and ranges each need an item for each descriptor, but cells has "
                f"{len(self.cells)} and ranges {len(self.ranges)}"
            )
        children = self.population - self.replays(is_noisy=True)
        if self.searches and self.for_searches(children) < 2 * self.searches:
            raise InputError(
                f"a population of {self.population} leaves fewer than two children for each of "
                f"{self.searches} cma_emitters"
            )
        return self

    def check_fit(self, genes: int, choices: int | None) -> None:
        super().check_fit(genes, choices)
        if choices is not None:
            raise InputError(
                "these genes are choices, and MAP-Elites needs real ones: use kind = 'ga'"
            )
        search.check_size(self.covariance, genes, self.searches)
        cells = self.niches or math.prod(self.cells)
        depth = self.trials if self.replay_share else 1
        if cells * depth * genes > _MAX_ARCHIVE_GENES:
            raise InputError(
                f"an archive of {cells:,} cells, each with up to {depth} genomes (`trials`) of "
                f"{genes:,} genes, is past the limit of {_MAX_ARCHIVE_GENES:,} genes in all"
            )
