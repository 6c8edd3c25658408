"""Other people's envs, modules and fitness functions."""

import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

import neuroevo
from neuroevo import InputError
from neuroevo.engines import Compute, Matches, Task, make_engine
from neuroevo.policies import MLP
from neuroevo.policies.inputs import Inputs
from neuroevo_envs.core.observations import pack
from tests.runs.outcomes import contents, rows
from tests.toy_envs import ACTIONS, OBSERVATIONS

TOY = "tests.toy_envs:Toy-v0"
SMALL = {"algorithm.population": 8, "validation.episodes": 4, "validation.fresh_episodes": 4}
SMALL |= {"fitness.episodes": 1, "validation.every": 10}


@pytest.fixture
def train(tmp_path):
    def train(env=TOY, name="run", generations=2, changes=None, **options):
        options |= {"set": SMALL | (changes or {}), "threads": 1}
        options.setdefault("engine", "torch")  # which compiles nothing
        return neuroevo.evolve(env=env, generations=generations, out=tmp_path / name, **options)

    return train


def play(agent, seed):
    """The reward and steps of an episode, played as a user would."""
    env, rewards, done = agent.make_env(), [], False
    observation, _ = env.reset(seed=seed)
    while not done:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        rewards.append(reward)
        done = terminated or truncated
    return sum(rewards), len(rewards)


@pytest.mark.parametrize(
    "changes",
    [
        *({"env.sees": name} for name in OBSERVATIONS if name != "text"),
        *({"env.acts": name} for name in ACTIONS if name != "dict"),
        *(
            {
                "env.sees": name,
                "policy.kind": "table",
                "algorithm.kind": "ga",
                "algorithm.encoding": "choice",
            }
            for name in ("discrete", "tuple")
        ),
    ],
    ids=str,
)
def test_each_space_trains_and_the_saved_agent_acts_as_it_was_scored(changes, train):
    agent = neuroevo.load(train(changes=changes).path, trust=True)
    scored = agent.evaluate(3)
    assert [play(agent, seed)[0] for seed in range(3)] == pytest.approx(scored.scores, rel=1e-5)


@pytest.mark.parametrize("name", [name for name in OBSERVATIONS if name != "text"])
def test_inputs_are_what_gymnasium_flattens_an_observation_to(name):
    space = OBSERVATIONS[name]
    space.seed(0)
    samples = [space.sample() for _ in range(20)]
    expected = [gym.spaces.flatten(space, sample) for sample in samples]
    np.testing.assert_allclose(
        Inputs(space)(torch.tensor(pack(space, samples))), expected, rtol=1e-6
    )


@pytest.mark.parametrize("name", [name for name in ACTIONS if name != "dict"])
def test_extreme_scores_give_finite_actions_inside_the_space(name):
    actions = MLP(OBSERVATIONS["box"], ACTIONS[name]).actions
    scores = torch.randn(50, actions.size, generator=torch.Generator().manual_seed(0))
    played = actions.for_env(scores * torch.logspace(-2, 30, 50)[:, None])
    assert all(action in ACTIONS[name] for action in played)
    assert np.isfinite(played).all()
    assert len(np.unique(played, axis=0)) > 2


def test_observations_near_1000_are_learned_through_frozen_statistics(train):
    changes = {"algorithm.population": 32, "fitness.episodes": 8, "validation.episodes": 100}
    changes["policy.normalise"] = True
    run = train("tests.toy_envs:Threshold-v0", generations=20, changes=changes)
    agent = neuroevo.load(run.path, trust=True)
    first = neuroevo.load(run.path / "champions" / "000000.safetensors", trust=True)
    assert [agent.act(np.float32([value])) for value in (999.5, 1000.5, 0, 999.5)] == [0, 1, 0, 0]
    assert agent.evaluate(200).mean > 0.9
    assert agent.module[0].mean == first.module[0].mean == pytest.approx(1000, abs=0.3)


def test_cartpole_is_solved_with_no_config_and_stops_at_the_target(command):
    few = ["--set", "validation.fresh_episodes=2", "--threads", 1]
    trained = command("train", "--env", "cartpole-v1", "--target", 495, *few, "--json").json
    assert trained["best_score"] >= 495
    assert trained["env_steps"] < 8_000_000  # its budget
    assert command("evaluate", trained["run"], "--episodes", 10, "--json").json["mean"] > 450


def test_a_foreign_vector_env_trains_resumes_exactly_and_is_not_used_to_evaluate(train):
    whole, halves = (
        train("CartPole-v1", *run, engine="torch") for run in (("whole", 4), ("halves", 2))
    )
    neuroevo.resume(halves.path, generations=4)
    assert contents(whole.path) == contents(halves.path)
    assert whole.best.evaluate(4, seed=9).steps == [
        play(whole.best, seed)[1] for seed in range(9, 13)
    ]


def test_no_autoreset_step_is_counted():
    task = Task("CartPole-v1")
    policy = MLP(task.observation_space, task.action_space, hidden=[])
    with make_engine(task, policy, Compute(engine="torch")) as engine:
        always_left = Matches.alone(policy, torch.zeros(1, policy.genes), torch.arange(50))
        played = engine.play_matches(always_left, exact=False)
    envs = gym.make_vec("CartPole-v1", 50)
    envs.reset(seed=0)
    ends = np.array([envs.step(np.zeros(50, int))[2] for _ in range(15)])
    assert (
        played["steps"][0].tolist() == played["reward"][0].tolist() == (ends.argmax(0) + 1).tolist()
    )


def test_a_step_budget_ends_a_run_until_generations_are_asked_for(train):
    run = train(generations=None, changes={"max_env_steps": 100})
    # A generation is 24 steps, and the validations after the first, second and fourth are 12.
    assert [row["env_steps"] for row in rows(run.path)] == ["36", "72", "96", "132"]
    assert neuroevo.resume(run.path, trust=True).generations == 4
    assert neuroevo.resume(run.path, trust=True, generations=6).generations == 6


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", r"Toy-v0 raised KeyError: 'a bug' \(toy_envs.py, line"),
        ("nan_reward", "NaN or infinity in its reward"),
        ("nan_observation", "NaN or infinity in its observation"),
        ("misshapen", "an observation outside Box"),
    ],
)
def test_a_failing_env_stops_the_run_with_the_cause_and_a_checkpoint(
    fault, cause, train, monkeypatch, tmp_path
):
    def break_later(run):
        if run.generations == 3:
            monkeypatch.setenv("TOY_FAULT", fault)

    with pytest.raises(InputError, match=cause):
        train(generations=5, callback=break_later)
    monkeypatch.delenv("TOY_FAULT")
    assert neuroevo.resume(tmp_path / "run", trust=True, max_seconds=0).generations == 4
    assert contents(neuroevo.resume(tmp_path / "run", trust=True).path) == contents(
        train(name="whole", generations=5).path
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--env", "CartPol-v1"], "Did you mean 'CartPole-v1'"),
        (["--env", "no such env"], "is not an env id"),
        (["--env", "my_module:MyEnv-v0"], "cannot import 'my_module'"),
        (["--env", "CartPole-v1", "--set", "env.gravty=3"], "gravty"),
        (["--env", TOY, "--engine", "fused"], "plays only compiled games"),
        (["--env", TOY, "--set", "env.sees=text"], "Wrap the env so that it gives"),
        (["--env", TOY, "--set", "env.acts=dict"], "Wrap the env so that it takes"),
        (
            ["--env", TOY, "--set", "policy.kind=module", "--set", "policy.module=torch.nn:ReLU"],
            "no parameters",
        ),
        (
            ["--env", TOY, "--set", "policy.kind=module", "--set", "policy.module=torch.nn:PReLU"],
            "shape [1, 3]",
        ),
        (
            ["--env", TOY, "--set", "policy.kind=module", "--set", "policy.module=torch.nn:Linear"],
            "in_features",
        ),
        (["snake-classic", "--env", TOY], "set env.id"),
    ],
)
def test_a_mistake_says_what_to_change(arguments, cause, command, tmp_path):
    assert command("train", *arguments).is_refusal(cause)
    assert not list(tmp_path.iterdir())


def test_a_missing_package_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "Box2D", None)
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, name)  # another test may have imported it
    assert command("train", "--env", "LunarLander-v3", "--generations", 1).is_refusal("pip install")


def test_a_checkpoint_imports_nothing_until_it_is_trusted(command, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    (tmp_path / "my_net.py").write_text("import torch\ndef make(): return torch.nn.Linear(4, 2)\n")
    policy = ["--set", "policy.kind=module", "--set", "policy.module=my_net:make"]
    small = [f"--set={key}={value}" for key, value in SMALL.items()]
    train = ["train", "--env", "CartPole-v1", *policy, *small, "--generations", 1, "--out", "run"]
    assert "render run --trust" in command(*train).out
    del sys.modules["my_net"]
    for line in (
        ["evaluate", "run"],
        ["render", "run"],
        ["train", "--resume", "run"],
        ["train", "--from", "run"],
    ):
        assert command(*line).is_refusal("names code to import, 'my_net:make'", "--trust")
    assert "my_net" not in sys.modules
    assert command("evaluate", "run", "--trust", "--episodes", 1).code == 0
    assert command(*train, "--resume-if-exists").code == 0


def test_a_fitness_function_does_what_its_formula_would_and_a_resume_needs_it(evolve):
    def patient(episodes):
        return episodes["score"] + episodes["steps"] / 100

    by_formula = evolve("formula", 6, {"fitness.formula": "score + steps / 100"})
    run = evolve("function", 3, fitness=patient)
    with pytest.raises(InputError, match=r"is the function .*patient"):
        neuroevo.resume(run.path, generations=6)
    neuroevo.resume(
        run.path, generations=6, fitness=lambda episodes: patient(episodes)[:, 0].numpy()
    )
    assert contents(run.path) == contents(by_formula.path)
    assert torch.equal(neuroevo.load(run.path).genome, by_formula.best.genome)


def test_a_callback_sees_each_generation_and_can_stop_the_run(evolve):
    seen = []
    run = evolve(generations=9, callback=lambda run: seen.append(run) or run.generations == 3)
    assert [each.generations for each in seen] == [0, 1, 2, 3]
    assert seen[-1].metrics["score_mean"] == float(rows(run.path)[-1]["score_mean"])
