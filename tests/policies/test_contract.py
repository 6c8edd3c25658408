"""What every policy in the table must do, and one from outside."""

import numpy as np
import pytest
import torch

import neuroevo
from examples.networks import GridNet, Recurrent
from examples.plugins import Prototypes
from neuroevo.engines import Compute, make_engine
from neuroevo.engines.matches import SEEN, Matches
from neuroevo.playing.actor import actor_of
from neuroevo.policies import POLICIES
from neuroevo.tools.exporting.blueprint import Blueprint
from neuroevo_envs.core.observations import pack
from tests import quick
from tests.policies.exported import ROUNDING, assert_onnx_acts_as
from tests.tools.exporting.running import assert_code_acts_as, each_language, games_of

ECHO, SNAKE = "tests.toy_games:Echo-v0", "neuroevo/Snake-v0"
SMALL_BOARD = {"id": SNAKE, "rows": 5, "cols": 6, "starve_after": 8}
CHOICES = {"algorithm": {"encoding": "choice"}}
NEAT = {"algorithm": {"kind": "neat", "add_node_rate": 0.5, "add_connection_rate": 1}}


def case(kind, env, tables=None, **settings):
    return {"env": env, "policy": {"kind": kind, **settings}} | (tables or {})


def echo(sees, acts, **settings):
    return {"id": ECHO, "sees": sees, "acts": acts, **settings}


CASES = {
    "mlp, normalised, to a half-open box": case("mlp", echo("far", "half_open"), normalise=True),
    "mlp, from a dict to bits, masked": case(
        "mlp", echo("dict", "multi_binary", masked=True), normalise="running"
    ),
    "mlp, with the mask in its observation": case("mlp", echo("with_mask", "discrete"), hidden=[]),
    "rnn, to a box": case("rnn", echo("box", "box"), hidden=[5, 3]),
    "rnn, one-hot and masked": case("rnn", echo("discrete", "multi_discrete", masked=True)),
    "cnn": case("cnn", SMALL_BOARD | {"observation": "grid"}, channels=[3, 2], normalise=True),
    "module": case("module", SMALL_BOARD | {"observation": "grid"}, module=GridNet),
    "module, recurrent": case("module", echo("discrete", "discrete"), module=Recurrent),
    "move_rater": case("move_rater", SMALL_BOARD | {"observation": "moves"}),
    "rule_table": case("rule_table", {"id": "neuroevo/Arena-v0", "ticks": 20}),
    "table, masked": case("table", echo("tuple", "discrete", masked=True), CHOICES),
    "graph, recurrent, to a box": case(
        "graph", echo("box", "box"), NEAT, recurrent=True, activation=["tanh", "relu", "sigmoid"]
    ),
    "graph, one-hot and masked": case(
        "graph", echo("dict", "discrete", masked=True), NEAT, output_activation="tanh"
    ),
    "graph_rater": case("graph_rater", SMALL_BOARD | {"observation": "moves"}, NEAT),
    "state_machine, masked": case(
        "state_machine", echo("tuple", "multi_discrete", masked=True), CHOICES, states=3
    ),
    "from outside": case(Prototypes, echo("box", "discrete")),
}
QUICK = ("rnn, to a box", "module", "move_rater", "graph, one-hot and masked", "from outside")
SMALL = {"algorithm.population": 20, "validation.episodes": 2, "pictures": False}


@pytest.fixture(scope="module", params=quick.cases(CASES, QUICK))
def run(request, tmp_path_factory):
    options = {"set": SMALL, "engine": "torch", "threads": 1, "progress": False}
    out = tmp_path_factory.mktemp("run")
    return neuroevo.evolve(CASES[request.param], generations=2, out=out, **options)


def population(run):
    return run.experiment.algorithm_in(run.last.state).champions()


def observations(agent, count):
    space = agent.task.observation_space
    space.seed(0)
    return torch.tensor(pack(space, [space.sample() for _ in range(count)]))


def test_every_policy_has_a_case():
    assert {table["policy"]["kind"] for table in CASES.values()} >= POLICIES.keys()


def test_the_fused_engine_plays_the_torch_engines_games(run):
    agent, played = run.best, {}
    if agent.policy.compile() is None:
        assert run.experiment.policy.kind in ("cnn", "module", "examples.plugins:Prototypes")
        return
    for name in ("fused", "torch"):
        with make_engine(agent.task, agent.policy, Compute(engine=name, threads=2)) as engine:
            matches = Matches.alone(agent.policy, population(run), torch.arange(5), measure=True)
            played[name] = engine.play_matches(matches)
            played[name]["actions"] = torch.tensor(engine.record(agent.genome, 3)).double()
    # In so few steps no two scores come close enough for rounding to swap them.
    torch.testing.assert_close(played["fused"], played["torch"], **ROUNDING)
    assert played["torch"]["reward"].std() > 0 < played["torch"][SEEN].abs().sum()


def test_its_module_scores_as_its_population_does_step_after_step(run):
    policy, genomes = run.best.policy, population(run)[:3]
    step, module = policy.bind_with_memory(genomes), policy.module(genomes[2])
    memory = policy.blank_memory().expand(3, 4, -1)
    for seen in observations(run.best, 12).split(4):
        alone = module(seen, memory[2]) if policy.memory_size else (module(seen), memory[2])
        scores, memory = step(seen.expand(3, *seen.shape), memory)
        torch.testing.assert_close(alone, (scores[2], memory[2]), **ROUNDING)


@pytest.mark.filterwarnings("ignore:`torch.jit.script`")
def test_its_agents_module_can_be_scripted(run):
    if run.experiment.policy.kind in POLICIES:  # one from outside defines only `bind`
        agent, seen = run.best, observations(run.best, 5)
        given = [seen] + [torch.zeros(5, agent.policy.memory_size)] * bool(agent.policy.memory_size)
        torch.testing.assert_close(torch.jit.script(agent.module)(*given), agent.scorer(*given))


def test_it_is_saved_and_loaded_whole(run):
    loaded = neuroevo.load(run.path, trust=True, engine="torch", threads=1)
    assert loaded.evaluate(5).scores == run.best.evaluate(5).scores
    torch.testing.assert_close(loaded.policy.carried(), run.best.policy.carried(), rtol=0, atol=0)


def test_its_agent_acts_in_its_env_as_it_was_scored(run):
    agent, totals = run.best, np.zeros(3)
    env = agent.make_env()
    for seed in range(3):
        seen, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            action = agent.act(seen)
            assert action in env.action_space
            seen, reward, terminated, truncated, _ = env.step(action)
            totals[seed], is_over = totals[seed] + reward, terminated or truncated
    np.testing.assert_allclose(totals, agent.evaluate(3).results["reward"], **ROUNDING)


def test_onnx_acts_as_its_agent_does(run, tmp_path):
    assert_onnx_acts_as(run.best, tmp_path / "agent.onnx")


@each_language
def test_source_code_plays_its_agents_games(run, suffix, tmp_path):
    if run.experiment.policy.kind in ("cnn", "module", "examples.plugins:Prototypes"):
        with pytest.raises(neuroevo.InputError, match="as source code"):
            Blueprint.of(actor_of(run.best))
    else:
        assert_code_acts_as(run.best, games_of(run.best, 6), suffix, tmp_path)
