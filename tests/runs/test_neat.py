"""NEAT in whole runs. tests/runs/test_bundled.py resumes them, and test_ranks.py shares one out."""

from dataclasses import replace

import gymnasium as gym
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import neuroevo
from neuroevo.engines import Compute, make_engine
from neuroevo.logs.metrics import read_metrics
from neuroevo.networks import GraphLayout
from neuroevo.plots import overview
from neuroevo.problems.episodes.defaults import experiment_for
from neuroevo.protocol.checkpoint import Checkpoint
from tests.networks import building
from tests.reference import double_pole
from tests.reference.graph import Graph
from tests.runs.outcomes import contents
from tests.viewing.frames import writings

QUIET = {"threads": 1, "progress": False}
NEAT = {"algorithm.kind": "neat"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return neuroevo.evolve("xor-neat", out=tmp_path_factory.mktemp("run"), **QUIET)


def test_the_bundled_xor_is_solved_and_its_growth_is_logged(run):
    assert run.best.evaluate(20).win_rate == 1
    columns = read_metrics(run.path)
    assert columns["nodes"][0] == 0 < columns["champion_nodes"][-1]
    assert columns["connections"][0] == 2 < columns["champion_connections"][-1]
    assert columns["species"].max() > 1


def test_tensorboard_gets_the_network_the_species_and_only_real_weights(run):
    events = EventAccumulator(str(run.path), {"histograms": 0}).Reload()
    assert set(events.Tags()["images"]) == {"champion/game", "champion/network", "species/sizes"}
    assert {"species", "nodes", "connections"} < set(events.Tags()["scalars"])
    assert events.Histograms("champion/weights")[0].histogram_value.num == 3  # with the bias


def test_its_plot_has_the_stacked_species_and_the_named_network(run):
    with writings() as words:
        *curves, species, network = overview.with_curves(run.path, "generation", run.last).axes
    assert [axes.get_ylabel() for axes in curves][2:] == ["hidden nodes", "connections"]
    assert {"a", "b", "a xor b"} < set(words)
    assert len(network.images) == 1
    generations, sizes = run.experiment.algorithm_in(run.last.state).species_sizes()
    assert generations.tolist() == list(range(run.generations))
    assert (sizes > 0).sum(0).tolist() == read_metrics(run.path)["species"].tolist()
    assert len(species.collections) == len(sizes)
    assert species.dataLim.bounds == (0, 0, run.generations - 1, 150)


def test_plot_draws_either_alone_and_says_where_there_is_none(run, command, tmp_path):
    for flags in ([run.path], [run.path, "--species"], ["double-pole-neat", "snake", "--network"]):
        assert command("plot", *flags, "--out", "plot.png").code == 0
        assert (tmp_path / "plot.png").stat().st_size > 10_000
    assert command("plot", "xor-neat", "--species").is_refusal("holds no species")
    assert command("plot", "meadow", "--network").is_refusal("no one network")
    assert command("plot", run.path, "--species", "--network").is_refusal("cannot go with")


def test_a_change_of_topology_compiles_nothing(run):
    policy = run.best.policy
    with make_engine(run.best.task, policy, Compute(threads=1)) as engine:
        for hidden in (0, 3, 32):
            engine.play(building.random_genome(policy.layout, hidden, hidden)[None], [0])
        assert (engine.name, len(engine._kernel.signatures)) == ("fused", 1)


@pytest.mark.parametrize("part", ["agent", "state"])
def test_a_checkpoint_with_a_cycle_is_refused(run, part, command, tmp_path):
    layout = run.best.policy.layout
    links = [(3, 3, 4, 1, 1, 0), (4, 4, 3, 1, 1, 0)]
    cycle = building.genome(layout, [(2, 0, 0), (7, 0, 0), (8, 0, 0)], links)
    saved = Checkpoint.read(run.path / "last.safetensors")
    damage = {"agent": {"genome": cycle}, "state": {"algorithm.genomes": cycle.repeat(150, 1)}}
    (tmp_path / "run").mkdir()
    damaged = replace(saved, **{part: getattr(saved, part) | damage[part]})
    damaged.save(tmp_path / "run/last.safetensors")
    line = ["evaluate"] if part == "agent" else ["train", "--resume"]
    assert command(*line, "run/last.safetensors").is_refusal("damaged graph", "cycle")


def test_a_stage_changes_its_size_and_rates_and_is_the_same_as_a_resume(tmp_path):
    changes = {"algorithm": {"population": 7, "species": 2}, "fitness": {"formula": "right"}}
    options = {"generations": 6, **QUIET}
    small = {"algorithm.population": 30, "pictures": False}
    staged = small | {"stages": [{"from_generation": 3} | changes]}
    whole = neuroevo.evolve("xor-neat", set=staged, out=tmp_path / "whole", **options)
    neuroevo.evolve("xor-neat", set=small, generations=3, out=tmp_path / "halves", **QUIET)
    halves = neuroevo.resume(tmp_path / "halves", set=changes, **options)
    assert contents(whole.path) == contents(halves.path)
    sizes = whole.experiment.algorithm_in(whole.last.state).species_sizes()[1]
    assert sizes.sum(0).tolist() == [30, 30, 30, 7, 7, 7]


@pytest.mark.parametrize("file", ["best.safetensors", "last.safetensors"])
def test_a_run_starts_from_a_saved_agent_or_population(run, file, tmp_path):
    changes = {"pictures": False, "seed": 9}
    again = neuroevo.evolve("xor-neat", set=changes, start=run.path / file, out=tmp_path, **QUIET)
    assert (again.generations, again.best_score >= run.best_score - 1e-9) == (1, True)


def test_a_subclass_is_a_kind_with_settings_of_its_own(tmp_path):
    class Frugal(neuroevo.NEAT):
        def __init__(self, inputs, outputs, *, tax: float = 0.0, **options):
            super().__init__(inputs, outputs, **options)
            self.tax = tax

        def tell(self, fitness):
            super().tell(fitness - self.tax * self.ask()[:, 0])

    table = {"env": {"id": "neuroevo/XOR-v0"}, "algorithm": {"kind": Frugal, "tax": 10}}
    run = neuroevo.evolve(table, set={"pictures": False}, generations=15, out=tmp_path, **QUIET)
    assert not read_metrics(run.path)["champion_nodes"].any()


@pytest.mark.parametrize("policy", [{}, {"policy": {"recurrent": True}}])
def test_with_no_kind_of_policy_it_takes_a_graph(policy):
    table = {"env": {"id": "CartPole-v1"}, "Algorithm": {"Kind": "NEAT"}} | policy
    layout = neuroevo.load_experiment(table).built_policy.layout
    assert layout == GraphLayout(inputs=4, outputs=2, recurrent=bool(policy))


def test_a_policy_that_does_not_suit_the_algorithm_is_refused_with_those_that_do():
    with pytest.raises(neuroevo.InputError, match=r"'mlp'\. It takes graph, graph_rater"):
        neuroevo.load_experiment("snake-classic", NEAT)
    with pytest.raises(neuroevo.InputError, match=r"'graph_rater'\. It takes mlp, rnn"):
        neuroevo.load_experiment("snake-neat", {"algorithm.kind": "es"})


def test_its_defaults_learn_in_a_foreign_env_where_its_compiled_form_decides(tmp_path):
    changes = NEAT | {"twin": False, "pictures": False, "env.max_episode_steps": 60}
    run = neuroevo.evolve(env="CartPole-v1", set=changes, generations=3, out=tmp_path, **QUIET)
    genomes, played = run.experiment.algorithm_in(run.last.state).champions()[::6], []
    for name in ("auto", "torch"):
        with make_engine(run.best.task, run.best.policy, Compute(engine=name, threads=1)) as engine:
            played.append(engine.play(genomes, [0, 1])["reward"])
    assert torch.equal(*played)  # in so few steps no two scores come within rounding of each other
    assert played[0].max() == 60 > played[0].min()


def test_an_image_is_too_wide_for_a_dense_program_and_plays_in_torch():
    space = gym.spaces.Box(0, 1, (100, 100, 3))
    policy = neuroevo.policies.GraphPolicy(space, gym.spaces.Discrete(4))
    genomes = neuroevo.NEAT(**policy.layout.model_dump(), population=3).ask()
    scores = policy.bind(genomes)(torch.ones(3, 1, *space.shape))
    sums = [Graph(policy.layout, genome).step([1] * 30_000) for genome in genomes]
    assert policy.compile() is None
    torch.testing.assert_close(scores[:, 0], torch.tensor(sums), atol=1e-3, rtol=0)  # float32


@pytest.mark.parametrize("env", ["FrozenLake-v1", "Pendulum-v1", "Blackjack-v1"])
def test_its_defaults_make_a_whole_experiment_for_any_spaces(env):
    experiment = neuroevo.load_experiment(experiment_for(env, NEAT), NEAT)
    assert len(experiment.new_algorithm().ask()) == experiment.algorithm.population


def test_the_shipped_double_pole_balances_in_the_naive_game_with_no_velocities():
    agent, game = neuroevo.load("double-pole-neat", threads=1), double_pole.DoublePole(0, False)
    graph = Graph(agent.policy.layout, agent.genome)
    pushes = (float(torch.tensor(graph.step(game.observe())).tanh()) for _ in range(3000))
    assert all(map(game.step, pushes))
    assert agent.evaluate(1).scores == [100_000]
