"""What a game provides in order to get an env, a vector env and the fused engine."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from neuroevo_envs.compiled import shared
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Settings

if TYPE_CHECKING:
    import pygame

State: TypeAlias = Any
"""One episode, as a NumPy record: `random`, `status`, `info`, then the game's own fields."""

Fields: TypeAlias = Mapping[str, DTypeLike]

SEAT_FIELDS: Fields = {"turn": np.int64, "random_seats": np.dtype([("random", np.uint64)])}
"""In a game with several seats. Random players draw from a stream apart from the game's."""


class Status(IntEnum):
    """Where an episode stands. The rules set `state.status` to one of the last three.

    Attributes:
        WAITING: It has not been reset yet.
        RUNNING: It is being played.
        TERMINATED: It has ended by the game's rules, in a win or a loss.
        TRUNCATED: It was cut short, as by a time limit.
    """

    WAITING = 0
    RUNNING = 1
    TERMINATED = 2
    TRUNCATED = 3


class Rules(NamedTuple):
    """A game's `@compiled` functions. They change only their arguments and allocate nothing.

    With several seats, they are `step(state, actions, rewards)` and `observe(state, seat, out)`.
    `actions` has an item for each seat, or in a game of turns is the one action of `state.turn`.
    `rewards` has a zero for each seat, which `step` may change.
    """

    reset: Callable[[State], None]
    """Begin an episode from `state.random`: set every changing field, and the status to RUNNING."""

    step: Callable[..., Any]
    """`step(state, action)`: play it, update `info` and `status`, and return the reward.

    A MultiDiscrete action arrives as one number, its index in C order. A Box or MultiBinary action
    arrives as a flat float32 array.
    """

    observe: Callable[..., None]
    """`observe(state, out)`: write the whole observation to a flat array, with no random draw."""


class Game(Settings):
    """The base class of a compiled game. It names the rules, the spaces and the state's fields.

    A subclass must define `rules`, `observation_space`, `action_space` and `state_fields`. All else
    is optional. Its annotated fields, such as `size: int = 8`, are its settings, which users change
    with `--set env.size=12`. A `Game` holds no episode: those live in states, which the caller
    owns.

    docs/tutorials/your-own-game.md has a whole example.
    """

    results: ClassVar[Fields] = {"score": np.int64, "steps": np.int64}
    """The fields of `state.info`: the env's `info`, and what a fitness formula may use."""

    seats: ClassVar[int] = 1
    """How many play. All seats have the same spaces, and each sees the game from its own side."""
    takes_turns: ClassVar[bool] = False
    """Whether only the seat `state.turn` moves. That starts as 0, and the rules pass it on."""

    seat_names: ClassVar[tuple[str, ...]] = ()
    """What `play` calls each seat, such as its colour in the picture."""

    action_names: ClassVar[tuple[str, ...]] = ()
    """A name for each choice of each part of an action, or for each number of a Box."""
    idle_action: ClassVar[int | None] = None
    """What `play` does while no key is pressed. Without one, the game waits for each key."""
    frames_per_second: ClassVar[int] = 10
    """Steps a second, when it is shown."""
    most_drawn_together: ClassVar[int] = 16
    """How many genomes of a population `draw_together` gets. Too many would merge into a blob."""
    check_on_first_use: ClassVar[bool] = True
    """Whether a game from outside this package gets a brief `check-game` before it is played."""

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        if missing := sorted(cls.__abstractmethods__):
            raise InputError(f"the game {cls.__name__} should define {' and '.join(missing)}")
        return super().parse(table)

    @abstractmethod
    def rules(self) -> Rules:
        """The game's three compiled functions, as `Rules(reset, step, observe)`."""

    @abstractmethod
    def observation_space(self) -> gym.Space[Any]:
        """The Gymnasium space of what a player sees."""

    @abstractmethod
    def action_space(self) -> gym.Space[Any]:
        """A `Discrete`, `MultiDiscrete`, `MultiBinary` or `Box` space of what a player may do."""

    @abstractmethod
    def state_fields(self) -> Fields:
        """The NumPy type of each of the game's own fields, by name.

        An array is a type and a shape, as in `{"paddles": (np.float64, 2)}`. The rules are compiled
        anew for each set of shapes.
        """

    def shared_arrays(self) -> Mapping[str, ArrayLike]:
        """Arrays of numbers that all episodes read and none changes, such as a map.

        Each gives the state a field of its name, which the rules open with `shared.read`. They may
        have any size, and must be the same each time that this is called.
        """
        return {}

    def configure(self, states: NDArray[Any]) -> None:
        """Write the fields that never change during play.

        By default, each setting is copied into the state field with the same name, if there is one.

        Args:
            states: An array of zeroed states.
        """
        for name in type(self).model_fields.keys() & self.state_fields().keys():
            value = getattr(self, name)
            states[name] = value
            if np.asarray(value).dtype.kind == "f" and not np.allclose(states[name], value):
                raise InputError(
                    f"the setting {name} = {value} does not fit its field, which is "
                    f"{states.dtype[name].base}. Make it np.float64 in state_fields"
                )

    def text(self, state: State) -> str:
        """A state as text, for the `ansi` render mode. By default, a line for each field."""
        values = {name: state.info[name] for name in self.results}
        values |= {name: state[name] for name in self.state_fields()}
        with np.printoptions(precision=3, suppress=True, threshold=200):
            return "".join(f"{name} {np.asarray(value)}\n" for name, value in values.items())

    def draw(self, state: State) -> pygame.Surface:
        """A state as a pygame surface, always of the same size. By default, a picture of `text`."""
        from neuroevo_envs import canvas

        return canvas.typeset(self.text(state))

    def draw_together(self, states: Sequence[State]) -> pygame.Surface | None:
        """Many episodes of one seed in one picture, for `render --population` and `--watch`.

        Some of `states` may have ended. With `None`, which is the default, each gets a tile.
        """
        return None

    def draw_against(self, yours: State, theirs: State) -> pygame.Surface | None:
        """For `play --against`: a person's and an agent's episode of one seed, in one picture.

        By default they are drawn side by side.
        """
        return None

    def draw_small(self, state: State, side: int) -> pygame.Surface:
        """A state within a square of `side` pixels, as one of many tiles. By default, shrunk."""
        from neuroevo_envs import canvas

        return canvas.fitted(self.draw(state), side, side)

    def draw_observation(self, observation: Any) -> pygame.Surface | None:
        """A picture for `render --panel`, where that says more than the numbers."""
        return None

    def action_mask(self) -> Callable[..., None] | None:
        """A `@compiled` function that writes 1 for each legal choice and 0 for each other.

        It takes the same arguments as `observe`.
        """
        return None

    def standard(self) -> Self:
        """For a game with several kinds of observation: itself, with the kind that rivals see.

        A rival function is always given this kind, whichever the agent was trained on.
        """
        return self

    def translated(self, observation: Any, mask: Any = None) -> tuple[Any, Any]:
        """Turn an observation of `standard()`, and its mask, into this game's own kind.

        Any other observation is returned as it is.
        """
        return observation, mask

    def observation_names(self) -> tuple[str, ...]:
        """A label for each item on the observation's last axis, if they have any."""
        return ()

    def action_keys(self, seat: int) -> Mapping[str, Sequence[str]]:
        """For `play`: by an action's name, its keys, such as `("up", "w")`.

        A number of a Box is two actions, "NAME -" and "NAME +". By default, names suggest keys.
        """
        return {}

    def action_at(self, state: State, x: float, y: float) -> Any:
        """For `play`: the action of a click on this pixel of `draw`'s picture, if it has one."""
        return None

    def arrange(self, state: State, options: Mapping[str, Any]) -> None:
        """Set up the position that `reset(options=...)` describes, on a state just reset."""
        raise InputError(f"this game takes no reset options, but got {list(options)}")

    def inspect(self, state: State) -> dict[str, Any]:
        """Copies of what the env shows as attributes, such as the snake's `body`."""
        return {}

    def new_states(self, count: int) -> np.recarray[Any, Any]:
        """States that wait for a seed and a reset."""
        info = np.dtype(list(self.results.items()), align=True)
        fields = {"random": np.uint64, "status": np.int64, "info": info}
        arrays = shared.held(self.shared_arrays())
        fields |= {**(SEAT_FIELDS if self.seats > 1 else {}), **self.state_fields()}
        fields |= shared.handle_fields(arrays)
        states = np.zeros(count, np.dtype(list(fields.items()), align=True)).view(np.recarray)
        shared.link(states, arrays)
        self.configure(states)
        return states
