"""The meadow's tables of settings.

Distances are in the world's units, and times in steps. A cell of grass holds at most 1 of energy.
"""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from neuroevo.policies import MLPSettings
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Probability, Settings

Energy = Annotated[float, Field(ge=0, le=1000)]
_MOST_AGENTS = 1_000_000


class World(Settings):
    """The ground and its grass.

    Attributes:
        side: The length of the square's side.
        regrowth: The grass that the average cell gains in a step.
        patchiness: At 0, all cells regrow alike. At 1, half of the ground is bare.
        cover: How well grass hides a grazer.
        remains: The grass that a dead body of size 1 leaves.
        max_agents: The run stops if births would pass this many agents.
    """

    side: int = Field(120, ge=10, le=4000)
    regrowth: Probability = 0.005
    patchiness: Probability = 1.0
    cover: float = Field(2.0, ge=0, le=1000)
    remains: Energy = 0.2
    max_agents: int = Field(20_000, ge=1, le=_MOST_AGENTS)

    fixed: ClassVar[tuple[str, ...]] = ("side",)


class Grazers(Settings):
    """The species that eats grass.

    Attributes:
        founders: How many there are at first.
        divide_at: The energy needed to divide. Founders have half of it.
        lifespan: In steps.
        bite: The most that a grazer of size 1 eats in a step.
    """

    founders: int = Field(500, ge=0)
    divide_at: float = Field(2.0, gt=0, le=10**6)
    lifespan: int = Field(400, ge=1, le=10**9)
    bite: Energy = 0.25

    fixed: ClassVar[tuple[str, ...]] = ("founders",)


class Hunters(Settings):
    """The species that eats grazers.

    Attributes:
        founders: How many there are at first.
        divide_at: The energy needed to divide. Founders have half of it.
        lifespan: In steps.
        meal: The share of its prey's energy that a hunter gains.
        digestion: Steps from a catch to the next pounce.
    """

    founders: int = Field(120, ge=0)
    divide_at: float = Field(4.0, gt=0, le=10**6)
    lifespan: int = Field(600, ge=1, le=10**9)
    meal: Probability = 0.5
    digestion: int = Field(15, ge=0, le=10**9)

    fixed: ClassVar[tuple[str, ...]] = ("founders",)


class Costs(Settings):
    """The energy that an agent pays in each step.

    Attributes:
        living: The energy that every agent pays in a step.
        size: It also pays this times size².
        speed: And this times its speed times the distance moved.
        sight: And this times its sight.
        ornament: And this times its ornament.
    """

    living: Energy = 0.009
    size: Energy = 0.002
    speed: Energy = 0.006
    sight: Energy = 0.0004
    ornament: Energy = 0.01


class Breeding(Settings):
    """How a child's genes differ from its parent's.

    Attributes:
        mutation: The chance that each gene mutates.
        sigma: The standard deviation of a mutation.
        crossover: With `uniform`, a child takes each gene from its parent or from the mate.
    """

    mutation: Probability = 0.05
    sigma: float = Field(0.1, ge=0)
    crossover: Literal["uniform", "none"] = "uniform"


class Rules(Settings):
    """All that decides what happens in a meadow."""

    world: World = World()
    grazers: Grazers = Grazers()
    hunters: Hunters = Hunters()
    costs: Costs = Costs()
    breeding: Breeding = Breeding()
    policy: MLPSettings = MLPSettings(hidden=(6,), activation="tanh")

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        if self.policy.normalise:
            raise InputError("policy.normalise is not for the meadow, whose inputs are within ±1")
        founders = self.grazers.founders + self.hunters.founders
        if not 1 <= founders <= self.world.max_agents:
            raise InputError(
                "grazers.founders and hunters.founders should add up to between 1 and "
                f"world.max_agents ({self.world.max_agents:,}), not {founders:,}"
            )
        return self
