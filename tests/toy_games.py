"""A compiled game with any spaces. `tests.toy_games:Echo-v0` names it."""

import math
from typing import ClassVar, Literal

import numpy as np

from neuroevo_envs import register_game
from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.core.actions import mask_size, takes_vector
from neuroevo_envs.core.observations import values_of
from neuroevo_envs.game import Game, Rules, Status
from tests.toy_envs import ACTIONS, OBSERVATIONS

MOST = 16
"""Values in an observation."""


class Echo(Game):
    """Random observations. A step pays a sum that tells its action from any other."""

    sees: Literal[tuple(OBSERVATIONS)] = "box"
    acts: Literal[tuple(ACTIONS)] = "discrete"
    masked: bool = False

    results: ClassVar = {"steps": np.int64}
    check_on_first_use = False  # it has dozens of forms, and each would compile once more

    def rules(self):
        values = values_of(self.observation_space())
        count, starts = len(values.starts), values.starts + 999.0 * (self.sees == "far")
        widths = np.where(values.is_digit, values.widths, 2 - values.from_box)
        are_whole, width = ~values.from_box, math.prod(self.action_space().shape)

        @compiled
        def draw(state):
            for index in range(count):
                value = stream.uniform(state) * widths[index]
                state.seen[index] = starts[index] + (int(value) if are_whole[index] else value)
            state.allowed = stream.below(state, 2**16)

        @compiled
        def reset(state):
            state.status, state.info.steps = Status.RUNNING, 0
            draw(state)

        @compiled
        def go_on(state):
            state.info.steps += 1
            if stream.below(state, 6) == 0:
                state.status = Status.TERMINATED
            draw(state)

        @compiled
        def step(state, action):
            go_on(state)
            return float(action)

        @compiled
        def step_by_vector(state, action):
            go_on(state)
            paid = 0.0
            for index in range(width):
                paid += action[index] * 2**index
            return paid

        @compiled
        def observe(state, out):
            for index in range(count):
                out[index] = state.seen[index]

        return Rules(reset, step_by_vector if takes_vector(self.action_space()) else step, observe)

    def action_mask(self):
        choices = mask_size(self.action_space())

        @compiled
        def write(state, out):
            for choice in range(choices):
                out[choice] = state.allowed >> choice & 1

        return write if self.masked else None

    def observation_space(self):
        return OBSERVATIONS[self.sees]

    def action_space(self):
        return ACTIONS[self.acts]

    def state_fields(self):
        return {"allowed": np.int64, "seen": np.dtype((np.float64, (MOST,)))}

    def configure(self, states):
        pass

    def text(self, state):
        return str(state.seen)


register_game("Echo-v0", f"{__name__}:Echo")


class Brittle(Echo):
    """Its rules raise in the second step of an episode that takes the action 2 there."""

    check_on_first_use: ClassVar = False  # as if the fault were too rare for that check to meet

    def rules(self):
        rules = super().rules()
        sound_step = rules.step

        @compiled
        def step(state, action):
            assert state.info.steps != 1 or action != 2, "the floor gave way"
            return sound_step(state, action)

        return rules._replace(step=step)


register_game("Brittle-v0", f"{__name__}:Brittle")


class Chorus(Echo):
    """Three seats at once. Each sees Echo's values turned by its number, and is paid as there."""

    seats: ClassVar = 3

    def rules(self):
        reset, step_alone, _ = super().rules()
        count = len(values_of(self.observation_space()).starts)

        @compiled
        def step(state, actions, rewards):
            for seat in range(3):
                rewards[seat] = step_alone(state, actions[seat])
            state.info.steps -= 2
            state.status = Status.RUNNING if state.info.steps < 4 else Status.TERMINATED

        @compiled
        def observe_turned(state, seat, out):
            for index in range(count):
                out[index] = state.seen[(index + seat) % count]

        return Rules(reset, step, observe_turned)

    def action_mask(self):
        choices = mask_size(self.action_space())

        @compiled
        def write(state, seat, out):
            for choice in range(choices):
                out[choice] = (choice + seat + state.info.steps) % 3 != 0

        return write if self.masked else None


register_game("Chorus-v0", f"{__name__}:Chorus")


class Round(Chorus):
    """Three seats in turns, where a seat may move twice in a row, or never."""

    takes_turns: ClassVar = True

    def rules(self):
        reset, step_alone, _ = Echo.rules(self)

        @compiled
        def step(state, action, rewards):
            paid = step_alone(state, action)
            rewards[state.turn], rewards[(state.turn + 1) % 3] = paid, 100
            state.turn = stream.below(state, 3)

        return Rules(reset, step, super().rules().observe)


register_game("Round-v0", f"{__name__}:Round")
