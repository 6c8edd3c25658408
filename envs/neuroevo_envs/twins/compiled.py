"""What the twins that are compiled games share."""

from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled
from neuroevo_envs.game import Fields, Game, State, Status
from neuroevo_envs.twins import numpy_stream


class CompiledTwin(Game):
    spaces: tuple[Any, Any]
    """The env's own, of observations and of actions."""
    max_episode_steps: int
    constants: dict[str, float] = {}  # noqa: RUF012
    """The env's settings that the twin supports. Each is a field of the state."""

    results: ClassVar[Fields] = {"steps": np.int64}
    variables: ClassVar[Fields]
    input_names: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def like(cls, env: gym.Env[Any, Any], max_episode_steps: int, **constants: float) -> Self:
        spaces = env.observation_space, env.action_space
        numbers = {name: float(value) for name, value in constants.items()}
        return cls(spaces=spaces, max_episode_steps=max_episode_steps, constants=numbers)

    def observation_space(self) -> gym.Space[Any]:
        return self.spaces[0]  # type: ignore[no-any-return]

    def observation_names(self) -> tuple[str, ...]:
        return self.input_names

    def action_space(self) -> gym.Space[Any]:
        return self.spaces[1]  # type: ignore[no-any-return]

    def state_fields(self) -> Fields:
        constants = dict.fromkeys(self.constants, np.float64)
        return {**self.variables, **constants, "limit": np.int64, **numpy_stream.FIELDS}

    def configure(self, states: NDArray[Any]) -> None:
        for name, value in {"limit": self.max_episode_steps, **self.constants}.items():
            states[name] = value

    def align(self, env: Any, state: State) -> None:
        """Put the real env in this state, before chaos makes much of a difference in rounding."""
        if (own := getattr(env, "state", None)) is not None:
            values = [state[name] for name in self.variables]
            env.state = np.array(values[: len(own)], np.asarray(own).dtype)

    def text(self, state: State) -> str:
        return ", ".join(f"{name} {state[name]:.3g}" for name in self.variables)


@compiled
def begin(state: State) -> None:
    numpy_stream.seed(state)
    state.status, state.info.steps = Status.RUNNING.value, 0


@compiled
def count_step(state: State, has_terminated: bool) -> None:
    state.info.steps += 1
    goes_on = Status.RUNNING.value if state.info.steps < state.limit else Status.TRUNCATED.value
    state.status = Status.TERMINATED.value if has_terminated else goes_on


@compiled
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
