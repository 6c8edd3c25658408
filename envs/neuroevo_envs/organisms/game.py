"""Organisms as a game: a step is one decision, for one organism of the learner's species."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from gymnasium.spaces import Box, MultiDiscrete
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from neuroevo_envs.game import Fields, Game, Rules, State
from neuroevo_envs.organisms import board, classic, learner
from neuroevo_envs.organisms import state as layout
from neuroevo_envs.organisms.moves import MOVES, STATES
from neuroevo_envs.organisms.settings import World

if TYPE_CHECKING:
    import pygame


class Organisms(World, Game):
    """Organisms, in which the learner decides for every organism of one species.

    Attributes:
        rivals: Classic players that share the world. `"classic"` is all six.
        states: How many external states the learner chooses from, spread evenly over 0 to 255.
        spin: Turn each observation, and its move, by a random number of right angles. What a brain
            learns for one direction then serves for all four.
    """

    rivals: Annotated[tuple[str, ...], BeforeValidator(classic.named)] = ()
    states: Annotated[int, Field(ge=1, le=STATES)] = STATES
    spin: bool = False

    results: ClassVar[Fields] = learner.RESULTS
    frames_per_second: ClassVar[int] = 6000  # decisions: some fifty rounds of a settled species

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        self.check_room(1 + len(self.rivals))
        return self

    @property
    def action_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*MOVES, *(f"show {shown}" for shown in layout.signals(self.states)))

    @property
    def controls(self) -> layout.Controls:
        return layout.Controls(self.states, self.spin)

    def species_names(self) -> tuple[str, ...]:
        return ("learner", *self.rivals)

    def rules(self) -> Rules:
        return learner.rules(has_rivals=bool(self.rivals))

    def observation_names(self) -> tuple[str, ...]:
        return learner.OBSERVATION_NAMES

    def observation_space(self) -> Box:
        return Box(-1, 1, (len(learner.OBSERVATION_NAMES),))

    def action_space(self) -> MultiDiscrete:
        return MultiDiscrete([len(MOVES), self.states])

    def state_fields(self) -> Fields:
        return layout.fields(self)

    def configure(self, states: NDArray[Any]) -> None:
        layout.configure(states, self, [self.controls, *self.rivals])

    def inspect(self, state: State) -> dict[str, Any]:
        return {"board": board.read(self, state)}

    def draw(self, state: State) -> pygame.Surface:
        from neuroevo_envs.organisms.drawing import draw

        return draw(self, state, self.species_names())

    def text(self, state: State) -> str:
        return board.text(self, state, self.species_names())
