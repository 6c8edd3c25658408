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
    """NEAT. It evolves a network's nodes and connections along with its weights.

    Attributes:
        initial_connections: The share of input-output pairs that start connected, up to 4,096
            connections.
        initial_sigma: The standard deviation of a new weight.
        species: How many species to aim for, or a fifth of the population if that is fewer. The
            distance that separates species adapts to reach it.
        excess_cost: What each excess connection adds to the distance between two genomes.
        disjoint_cost: What each disjoint connection adds to it.
        weight_cost: The factor on the mean difference between the weights that both genomes have.
        stagnation: A species has no more children after this many generations without a new record.
        protected_species: This many of the best species always have children, so that not all can
            die out.
        shaping: With `ranks`, a species has children in proportion to the mean cubed rank of its
            genomes. With `none`, to their mean fitness, raised as for roulette selection.
        elites: How many of each species' fittest carry on unchanged. They play again.
        truncation_share: Parents are drawn evenly from this top share of their species.
        crossover_rate: The share of children with two parents. They take the fitter one's
            structure.
        interspecies_rate: The chance that the second parent may come from any species.
        blend_rate: The chance that matching genes are averaged, rather than each taken from one
            parent.
        inherit_disabled: The chance that a connection is disabled if either parent has it disabled.
            By default, it is as in the fitter parent.
        mutation_rate: The chance that each weight and bias mutates.
        mutation_sigma: The largest standard deviation of a mutation.
        sigma_range: Each child draws its own deviation, log-uniformly from `mutation_sigma` down to
            that divided by this.
        redraw_rate: The chance that a mutated weight is drawn afresh.
        add_node_rate: The chance that a child splits a connection with a new node.
        add_connection_rate: The chance that any other child gets a new connection.
        remove_rate: The chance of losing a connection. A hidden node goes with the last connection
            out of it.
        toggle_rate: The chance that a connection is enabled or disabled.
        activation_rate: The chance that a hidden node draws another activation from the policy's
            list.
    """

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
