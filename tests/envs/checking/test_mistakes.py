"""Each mistake gives a few lines, which name the user's line and the fix."""

import json

import gymnasium as gym
import pytest

from neuroevo_envs import checking
from neuroevo_envs.core.errors import InputError
from tests.envs.checking.games import write

slow = pytest.mark.slow
DRAW, VISIT, HUNGER = (
    "stream.below(state, state.size)",
    "state.visits[state.x] += 1",
    "state.hunger += 1",
)
SECOND = "out[1] = state.hunger / 9"


QUICK = ("no return", "a fraction", "a list for a field")  # each other compiles for seconds


def case(name, changes, line, *phrases):
    """`line` is a part of the line that the message should name."""
    return pytest.param(changes, line, phrases, id=name, marks=() if name in QUICK else slow)


MISTAKES = [
    case(
        "a list",
        {HUNGER: "near = [state.x, 1]\n    state.hunger += near[1]"},
        "near = [",
        "makes a list",
        "Use a tuple",
    ),
    case(
        "a dict",
        {"MOVES[action]": "{0: -1, 1: 1}[action]"},
        "{0: -1",
        "makes a dict",
        "Use a tuple",
    ),
    case(
        "no return",
        {"        return 1.0\n    return 0.0\n": ""},
        None,
        "without returning",
        "its reward",
    ),
    case(
        "a path without a return",
        {"    return 0.0\n": ""},
        None,
        "step can end here without returning",
    ),
    case(
        "a helper without a return",
        {
            "    state.prize = stream": "    stream",
            "0\n    hide(state)": "0\n    state.prize = hide(state) + 1",
        },
        "= hide(state)",
        "may lack its return",
    ),
    case(
        "random",
        {DRAW: "int(random.random() * 6)"},
        "random.random",
        "random.random does not follow the episode's seed",
        "stream.uniform(state)",
    ),
    case(
        "np.random",
        {DRAW: "np.random.randint(6)"},
        "np.random.randint",
        "np.random.randint does not follow",
        "stream.below(state, n)",
    ),
    case(
        "a fraction",
        {HUNGER: "state.hunger += 1.25"},
        "+= 1.25",
        "1.25 is stored in an integer field",
        "np.float64",
    ),
    case(
        "an index",
        {VISIT: "state.visits[state.x + 1] += 1"},
        "state.x + 1]",
        "index 6 is out of range, where there are 6",
        "Test the index",
    ),
    case(
        "an index at a high score",
        {VISIT: "state.visits[state.info.score // 2] += 1"},
        "score // 2",
        "index 6 is out of range",
    ),
    case(
        "an index in numba's own helper",
        {"@compiled\ndef hide(state):": "@numba.njit\ndef hide(state):\n    state.visits[-7] = 0"},
        "[-7]",
        "index -7",
    ),
    case(
        "a write past out",
        {SECOND: f"{SECOND}\n    out[2] = 0"},
        "out[2]",
        "index 2 is out of range",
        "out has the 2 items of observation_space",
    ),
    case(
        "a forgotten field",
        {"state.x = state.hunger = 0": "state.hunger = 0"},
        "def reset",
        "reset forgets state.x,",
        "Set every field",
    ),
    case(
        "outside the space",
        {"hunger / 9": "hunger / 4"},
        "hunger / 4",
        "item 1 of the observation is 1.25, outside its space of -1 to 1",
        "widen observation_space",
    ),
    case(
        "no end",
        {"state.hunger > 8 or ": "", "hunger / 9": "x / 9"},
        "def step",
        "never ends",
        "one and the same action",
        "Status.TRUNCATED",
    ),
    case(
        "a loop with no end",
        {HUNGER: "while state.hunger < 0 or state.x == 3: state.hunger = 0\n    " + HUNGER},
        "while",
        "loop never ends",
    ),
    case(
        "no start",
        {"    state.status = Status.RUNNING\n": ""},
        "def reset",
        "never starts",
    ),
    case(
        "uncounted steps",
        {"    state.info.steps += 1\n": ""},
        "def step",
        "state.info.steps is 0 after",
    ),
    case(
        "a misspelt field",
        {HUNGER: "state.hungr += 1"},
        "hungr",
        "no field 'hungr'",
        "Did you mean 'hunger'",
    ),
    case(
        "an unmarked helper",
        {"@compiled\ndef hide": "def hide"},
        None,
        "in reset: hide is plain Python",
        "Mark it @compiled",
    ),
    case(
        "a new array",
        {HUNGER: "state.hunger += int(np.ones(3).sum() / 3)"},
        "np.ones",
        "makes a new array",
    ),
    case(
        "a fractional index",
        {VISIT: "state.visits[state.x / 2] += 1"},
        "x / 2",
        "divide with //",
    ),
    case(
        "a list for a field",
        {"np.dtype((np.int8, (self.size,)))": "list"},
        "def state_fields",
        "'visits' cannot be list",
    ),
]


@pytest.mark.parametrize(("changes", "line", "phrases"), MISTAKES)
def test_training_names_a_mistake_with_its_line_and_its_fix(
    command, tmp_path, changes, line, phrases
):
    env_id, file, text = write(tmp_path, changes)
    outcome = command("train", "--env", env_id, "--generations", 1)
    assert outcome.code == 2
    assert len(outcome.err.splitlines()) == 3, outcome.err
    assert [phrase for phrase in phrases if phrase not in outcome.err] == [], outcome.err
    assert outcome.err.startswith(f"error: {file}, line ")
    if line:
        ((number, source),) = [each for each in enumerate(text.splitlines(), 1) if line in each[1]]
        assert f"line {number}, " in outcome.err
        assert outcome.err.splitlines()[1].strip() == source.strip()


@slow
@pytest.mark.parametrize(
    ("changes", "causes"),
    [
        (
            {
                "MOVES = (-1, 1)": "MOVES, COSTS = [-1, 1], {0: 1, 1: 2}",
                HUNGER: "state.hunger += COSTS[action]",
                VISIT: "state.visits[0] = len([n for n in range(3) if n])",
                "import random\n": "from random import randrange as roll\n",
                DRAW: "roll(6)",
            },
            {
                "MOVES[action]": "MOVES is a list",
                "COSTS[action]": "COSTS is a dict",
                "for n in": "makes a list",
                "roll(6)": "roll does not follow",
            },
        ),
        (
            {
                VISIT: "state.visits[state.x] = 1 / 2",
                "state.info.score = state.info.steps = 0": "state.info.steps = 0",
                SECOND: "if state.hunger:\n        out[1] = stream.uniform(state)",
            },
            {
                "= 1 / 2": "0.5 is stored",
                "def reset": "forgets state.info.score,",
                "def observe": "item 1 of the observation unwritten",
                "observe(state, out)": "observe draws",
            },
        ),
    ],
    ids=["that stop it compiling", "that pass in silence"],
)
def test_several_mistakes_are_named_at_once(command, tmp_path, changes, causes):
    env_id, _, text = write(tmp_path, changes)
    outcome = command("check-game", env_id, "--json")
    faults = json.loads(outcome.out)["faults"]
    told = [(text.splitlines()[each["line"] - 1], each["cause"]) for each in faults]
    assert (outcome.code, len(told)) == (2, len(causes)), told
    for line, cause in causes.items():
        assert any(line in source and cause in said for source, said in told), told


@slow
def test_a_game_without_text_or_configure_is_sound_and_can_be_shown(command, tmp_path):
    """It stores a whole float, indexes from the end, and leaves a field that nothing reads."""
    harmless = {
        HUNGER: "state.hunger += 2 / 2",
        VISIT: "state.visits[-1] += 1",
        "    state.visits[:] = 0\n": "",
    }
    env_id, *_ = write(tmp_path, harmless)
    report = command("check-game", env_id, "--set", "env.size=5", "--json").json
    assert (report["sound"], report["faults"], report["episodes"]) == (True, [], 600)
    env = gym.make(env_id, size=3, render_mode="ansi")
    env.reset(seed=0)
    assert env.render().splitlines()[:4] == ["score 0", "steps 0", "size 3", "x 0"]
    assert env.unwrapped.state.size == 3  # and not NumPy's own `size`


def test_a_missing_method_is_one_line(command, tmp_path):
    env_id, *_ = write(tmp_path, {"def action_space": "def actions"})
    assert command("check-game", env_id).is_refusal("Hunt should define action_space")


def test_a_fractional_setting_is_not_cut_in_silence(command, tmp_path):
    env_id, *_ = write(tmp_path, {"    size: int = 6\n": "    size: int = 6\n    x: float = 0.5\n"})
    assert command("check-game", env_id).is_refusal("x = 0.5 does not fit", "np.float64")


def test_only_a_compiled_game_can_be_checked(command):
    assert command("check-game", "CartPole-v1").is_refusal("not the id of a compiled game")


@slow
def test_train_refuses_a_game_that_would_crash_and_leaves_no_run(command, tmp_path):
    env_id, file, _ = write(tmp_path, {VISIT: "state.visits[state.x * 10**9] += 1"})
    outcome = command("train", "--env", env_id, "--generations", 1)
    assert (outcome.code, len(outcome.err.splitlines())) == (2, 3)
    assert f"{file}, line 33, in step: index 1000000000" in outcome.err
    assert not (tmp_path / "runs").exists()


@slow
def test_a_game_that_gives_wrong_results_is_refused_with_one_error(command, tmp_path):
    """With its hunger cut to nothing it never ends either, which is no second mistake."""
    env_id, *_ = write(tmp_path, {HUNGER: "state.hunger += 0.5"})
    outcome = command("train", "--env", env_id, "--generations", 1)
    assert (outcome.code, len(outcome.err.splitlines())) == (2, 3), outcome.err
    with pytest.raises(InputError, match=r"0\.5 is stored"):
        gym.make(env_id)


@slow
def test_a_game_without_an_end_has_an_env_but_cannot_train(command, tmp_path):
    env_id, *_ = write(tmp_path, {"state.hunger > 8 or ": "", "hunger / 9": "x / 9"})
    gym.make(env_id, max_episode_steps=10)
    outcome = command("train", "--env", env_id)
    assert (outcome.code, "never ends" in outcome.err) == (2, True)


@slow
def test_a_sound_game_is_checked_again_only_when_it_changes(tmp_path, monkeypatch):
    env_id, *_ = write(tmp_path, {"(self.size,)": "(6,)"})
    gym.make(env_id)
    checking._vetted.clear()  # as in a new process
    with monkeypatch.context() as warm:
        warm.setattr(checking, "Trial", None)
        gym.make(env_id)
    with pytest.raises(InputError, match="index 6 is out of range"):
        gym.make(env_id, size=7)


@slow
def test_a_bundled_game_is_sound(command):
    assert command("check-game", "flappy", "--json").json["sound"]


@slow
@pytest.mark.parametrize(
    "settings",
    [("sees=dict", "acts=multi_discrete", "masked=true"), ("sees=discrete", "acts=box")],
    ids=lambda each: each[1],
)
def test_any_spaces_can_be_checked(command, settings):
    flags = [word for each in settings for word in ("--set", f"env.{each}")]
    assert command("check-game", "tests.toy_games:Echo-v0", *flags, "--json").json["sound"]
