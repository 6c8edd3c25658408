"""Algorithms and policies from outside the package."""

from typing import ClassVar

import pytest
import torch

import neuroevo
from examples.plugins import CrossEntropy, Prototypes
from neuroevo import InputError
from neuroevo.algorithms.algorithm import Members
from neuroevo.algorithms.es import ESSettings
from neuroevo.policies import MLP
from tests.runs.outcomes import contents, rows

SNAKE = {"env": {"id": "neuroevo/Snake-v0", "starve_after": 10}, "pictures": False}
SMALL = {"algorithm.population": 8, "validation.episodes": 3, "validation.fresh_episodes": 3}


class MyES(neuroevo.ES):
    pass


class MyGA(neuroevo.GA):
    pass


class Bolder(neuroevo.ES):
    def __init__(self, genes, *, sigma=0.7, boost=1.0, **options):
        super().__init__(genes, sigma=sigma, **options)
        self.mean = self.mean * boost


class MyMLP(MLP):
    pass


class FrontSettings(neuroevo.AlgorithmSettings):
    takes_objectives: ClassVar[bool] = True

    @property
    def descriptor_count(self):
        return 1


class KeepsAll(neuroevo.Algorithm[FrontSettings]):
    """Its members are the last genomes, with what it was told of each."""

    genomes, told = torch.empty(0), torch.empty(0)

    def _propose(self, generator):
        return torch.randn(self.settings.population, self.genes, generator=generator)

    def _learn(self, fitness):
        self.genomes, self.told = self.ask(), torch.cat([fitness, self._descriptors], 1)

    def champions(self, count=None):
        return self.genomes[:count]

    def members(self):
        return Members(self.genomes, dict(zip("abc", self.told.T, strict=True)))

    def start_from(self, genomes):
        raise NotImplementedError

    def _tensors(self):
        return {"genomes": self.genomes, "told": self.told}

    def _set_tensors(self, tensors):
        self.genomes, self.told = tensors["genomes"], tensors["told"]


@pytest.fixture
def train(tmp_path):
    def train(changes, name="run", generations=2, **options):
        options |= {"set": SMALL | changes, "out": tmp_path / name, "threads": 1}
        return neuroevo.evolve(SNAKE, generations=generations, **options)

    return train


@pytest.mark.parametrize(
    ("key", "kind"),
    [("algorithm", CrossEntropy), ("algorithm", MyES), ("algorithm", MyGA), ("policy", Prototypes)],
)
def test_named_code_trains_resumes_evaluates_and_renders_once_trusted(
    key, kind, command, train, tmp_path
):
    name = f"{kind.__module__}:{kind.__name__}"
    whole = train({f"{key}.kind": kind}, "whole", 4)
    train({f"{key}.kind": name})
    for line in (["evaluate", "run"], ["render", "run"], ["train", "--resume", "run"]):
        assert command(*line).is_refusal(name, "--trust")
    assert command("train", "--resume", "run", "--generations", 4, "--trust").code == 0
    assert contents(tmp_path / "run") == contents(whole.path)
    scored = command("evaluate", "run", "--trust", "--episodes", 5, "--json").json
    assert scored["scores"] == whole.best.evaluate(5).scores
    assert command("render", "run", "--trust", "--out", "game.png").code == 0


@pytest.mark.parametrize(
    ("key", "ours", "theirs"), [("algorithm", "es", MyES), ("policy", "mlp", MyMLP)]
)
def test_a_bare_subclass_makes_the_run_that_its_base_does(key, ours, theirs, train):
    base, own = train({f"{key}.kind": ours}, "base"), train({f"{key}.kind": theirs})
    assert contents(own.path) == contents(base.path)
    assert own.engine == "fused"


def test_the_examples_learn_together(tmp_path):
    changes = {"algorithm.kind": CrossEntropy, "policy.kind": Prototypes, "pictures": False}
    changes |= {"algorithm.population": 64, "validation.episodes": 4}
    options = {"generations": 30, "target": 300, "threads": 1, "out": tmp_path}
    with pytest.warns(UserWarning, match="no compiled form of the policy Prototypes"):
        run = neuroevo.evolve(env="CartPole-v1", set=changes, **options)
    assert run.best_score >= 300


def test_a_constructors_keywords_are_settings(train):
    run = train({"algorithm": {"kind": Bolder, "boost": 2}})
    assert run.experiment.table()["algorithm"].items() >= {"sigma": 0.7, "boost": 2}.items()
    plain = neuroevo.ES(254, seed=0).mean
    assert torch.equal(run.experiment.algorithm.build(254, seed=0).mean, 2 * plain)
    assert isinstance(run.experiment.algorithm, ESSettings)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"algorithm": {"kind": CrossEntropy, "elite_shar": 1}}, "Did you mean 'elite_share'"),
        ({"algorithm": {"kind": CrossEntropy, "elite_share": "a"}}, "elite_share: .*number"),
        ({"algorithm": {"kind": Bolder, "sigma": -1}}, "sigma: .*greater than 0"),
        ({"algorithm.kind": Prototypes}, "subclass of neuroevo's Algorithm"),
        ({"algorithm.kind": neuroevo.Algorithm}, "lacks _learn, _propose"),
        ({"algorithm.kind": "nowhere:Thing"}, "cannot import 'nowhere:Thing'"),
        ({"policy.kind": "torch.nn:Linear"}, "subclass of neuroevo's Policy"),
        ({"fitness.objectives": ["score", "steps"]}, "takes one fitness.formula"),
        ({"algorithm.kind": KeepsAll, "fitness.descriptors": ["steps"]}, "needs two or more"),
        ({"algorithm.kind": KeepsAll, "fitness.objectives": ["1", "2"]}, "takes 1, not 0"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        neuroevo.load_experiment(SNAKE, changes)


def test_an_algorithms_own_metrics_are_logged(train):
    run = train({"algorithm.kind": CrossEntropy})
    assert float(rows(run.path)[-1]["spread"]) == run.last.state["algorithm.spread"].mean()


def test_a_class_with_no_name_to_import_is_given_again(train):
    class Local(neuroevo.ES):
        pass

    run, again = train({"algorithm.kind": Local}), {"algorithm.kind": Local}
    with pytest.raises(InputError, match=r"Local was given in Python.*Give it again"):
        neuroevo.load(run.path, trust=True)
    resumed = neuroevo.resume(run.path, set=again, generations=4)
    assert resumed.experiment.stages == ()
    assert rows(run.path) == rows(train({"algorithm.kind": "es"}, "base", 4).path)
    assert torch.equal(neuroevo.load(run.path, set=again).genome, resumed.best.genome)


@pytest.mark.parametrize(
    "function",
    [
        None,
        lambda seen: (seen["score"], -seen["steps"]),
        lambda seen: torch.stack([seen["score"], -seen["steps"]], -1),
    ],
    ids=["formulas", "a tuple", "a last axis"],
)
def test_objectives_and_descriptors_reach_the_algorithm_and_its_members_load(function, train):
    changes = {"algorithm.kind": KeepsAll, "fitness": {"episodes": 2, "descriptors": ["starved"]}}
    changes |= {} if function else {"fitness.objectives": ["score", "-steps"]}
    run = train(changes, fitness=function)
    members = run.experiment.members(run.last.state)
    agent = neuroevo.load(run.path, member=5, trust=True)
    with neuroevo.engines.make_engine(agent.task, agent.policy) as engine:
        played = engine.play(agent.genome[None], run.experiment.training_seeds(1, (2,)))
    expected = played["score"].mean(), -played["steps"].mean(), played["starved"].mean()
    assert tuple(members[5]["figures"].values()) == expected
    with pytest.raises(InputError, match="members 0 to 7, not 8"):
        neuroevo.load(run.path, member=8, trust=True)


def test_a_run_with_one_agent_has_no_members(evolve):
    with pytest.raises(InputError, match="holds one agent"):
        neuroevo.load(evolve().path, member=0)


def test_an_error_in_a_plugin_shows_its_own_lines_and_none_of_ours(command, tmp_path):
    (tmp_path / "faulty.py").write_text(
        "import neuroevo\ndef divide(): return 1 / 0\n"
        "class Faulty(neuroevo.ES):\n    def _learn(self, fitness): divide()\n"
    )
    small = [f"--set={key}={value}" for key, value in SMALL.items()]
    outcome = command("train", "snake-classic", "--set=algorithm.kind=faulty:Faulty", *small)
    message = outcome.err[outcome.err.index("error: ") :]
    assert outcome.code == 2
    assert message.startswith("error: faulty:Faulty raised ZeroDivisionError")
    assert message.count("File ") == message.count('faulty.py"') == 2
