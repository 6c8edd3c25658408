"""The mistakes that only a game with several seats can make."""

import pytest

from tests.envs.checking.games import write

IN_TURNS = {
    "step(state, action):\n": "step(state, action, rewards):\n    state.turn = 1 - state.turn\n",
    "        return 1.0\n    return 0.0\n": "        rewards[1 - state.turn] = 1\n",
    "observe(state, out)": "observe(state, seat, out)",
    "    size: int = 6\n": "    size: int = 6\n    seats = 2\n    takes_turns = True\n",
}
PASSES = "state.turn = 1 - state.turn"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"state, seat, out": "state, out"}, "Take (state, seat, out)"),
        ({"rewards[1 - state.turn] = 1": "return 1.0"}, "a reward that step returns is lost"),
        ({"seats = 2": "seats = 1"}, "Give a whole number from 2 to 32"),
        ({'"hunger"]': '"hunger", "turn"]'}, "every state has a field 'turn'"),
        pytest.param({PASSES: "state.turn += 1"}, "a number outside 0 to 1", marks=slow),
        pytest.param({PASSES: "pass"}, "seat 1 never gets a turn", marks=slow),
        pytest.param({"hunger / 9": "hunger / 9 - 3 * seat"}, "item 1 of the obs", marks=slow),
    ],
)
def test_a_mistake_is_named(command, tmp_path, changes, cause):
    env_id, *_ = write(tmp_path, IN_TURNS | changes)
    outcome = command("check-game", env_id)
    assert (outcome.code, outcome.err.count("error:")) == (2, 1), outcome.err
    assert cause in outcome.err


@slow
def test_the_manuals_pong_is_sound(command):
    assert command("check-game", "examples.pong:Pong-v0", "--json").json["sound"]
