"""The `[algorithm]` table of NEAT."""

import math
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

from pydantic import Field

from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
from neuroevo.networks import GraphLayout
from neuroevo_envs.core.settings import Probability

Scale = Annotated[float, Field(ge=0, le=1e6)]
Figures = TypeVar("Figures", bound=NamedTuple)


class NEATSettings(AlgorithmSettings):
    """docs/how-to/neat.md describes each of these."""

    kind: Literal["neat"] = "neat"
    population: int = Field(150, ge=2)
    initial_connections: Probability = 1.0
    initial_sigma: Scale = 1.0

    species: int = Field(6, ge=1, le=1000)
    excess_cost: Scale = 1.0
    disjoint_cost: Scale = 1.0
    weight_cost: Scale = 2.0
    stagnation: int = Field(20, ge=1, le=10**12)
    protected_species: int = Field(2, ge=1, le=10**6)

    shaping: Literal["ranks", "none"] = "ranks"
    elites: int = Field(1, ge=0, le=10**6)
    truncation_share: float = Field(0.15, gt=0, le=1)
    crossover_rate: Probability = 0.6
    interspecies_rate: Probability = 0.001
    blend_rate: Probability = 0.4
    inherit_disabled: Probability | None = None

    mutation_rate: Probability = 0.8
    mutation_sigma: Scale = 2.0
    sigma_range: float = Field(20.0, ge=1, le=1e6)
    redraw_rate: Probability = 0.0
    add_node_rate: Probability = 0.05
    add_connection_rate: Probability = 0.6
    remove_rate: Probability = 0.1
    toggle_rate: Probability = 0.02
    activation_rate: Probability = 0.05

    fixed: ClassVar[tuple[str, ...]] = ("kind", "initial_connections", "initial_sigma")
    layout_class: ClassVar[type | None] = GraphLayout

    def build(self, genes: int, **options: Any) -> Algorithm[Any]:
        """The layout says all that `genes` and `choices` would."""
        shape = options.pop("layout").model_dump()
        options.pop("choices", None)
        with self.blamed():
            algorithm: Algorithm[Any] = self.makes(**shape, **options, **self.keywords())
        return algorithm

    def figures(self, kind: type[Figures]) -> Figures:
        """Those of the settings that a kernel takes, with NaN for one that is not set."""
        values = (getattr(self, name) for name in kind._fields)
        return kind._make(math.nan if value is None else float(value) for value in values)
