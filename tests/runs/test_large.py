"""Networks of `LARGE` weights or more, in `minimize` and in envs."""

import itertools
import re

import pytest
import torch
from torch import nn

import neuroevo
from neuroevo import InputError
from neuroevo.asktell import memory
from neuroevo.logs import folder
from neuroevo.networks.perturbed import LARGE
from neuroevo.problems.episodes.large import in_short_form
from neuroevo.problems.functions import calls, together
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.runs import recorder
from tests.gpu.pretence import pretend_gpu

WORDS = torch.arange(12) * 7
WIDE = {"policy.hidden": [512, 512], "algorithm.population": 4, "pictures": False}
BRIEF = {"fitness.episodes": 1, "validation.episodes": 1, "env.max_episode_steps": 20}


def network():
    """Its first and last layers are tied, and one is frozen."""
    torch.manual_seed(0)
    words, head = nn.Embedding(1000, 256), nn.Linear(256, 1000)
    head.weight = nn.init.normal_(words.weight, std=0.1)
    return nn.Sequential(
        words, nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 256).requires_grad_(False), head
    )


def loss(module, words):
    return nn.functional.cross_entropy(module(words), words + 1)


def plain_loss(module, words):
    return loss(module, words).item()


@pytest.fixture
def tune(tmp_path):
    numbers = itertools.count()

    def run(function=loss, module=None, generations=2, set=(), **options):
        usual = {"out": tmp_path / str(next(numbers)), "threads": 1, "progress": False}
        changes = {"algorithm.population": 12, **dict(set)}
        options = usual | options | {"generations": generations, "set": changes, "data": [WORDS]}
        return neuroevo.minimize(function, module or network(), **options)

    return run


def mean_of(run):
    return run.last.state["algorithm.mean"]


def test_a_large_module_gets_rank_one_and_keeps_its_tied_and_frozen_weights(tune):
    run, start = tune(generations=6), network()
    best = run.best.solution
    assert run.last.experiment.algorithm.rank == 1
    assert run.best.value == pytest.approx(plain_loss(best, WORDS))
    assert run.best.value < plain_loss(start, WORDS)
    assert best[4].weight is best[0].weight
    pairs = zip(best.parameters(), start.parameters(), strict=True)
    assert [a.equal(b) for a, b in pairs] == [not each.requires_grad for each in start.parameters()]


@pytest.mark.filterwarnings("ignore:the candidates are scored one at a time")
@pytest.mark.parametrize("rank", [0, 2])
def test_shared_weights_score_as_whole_copies_do(rank, tune, monkeypatch):
    changes = {"algorithm.rank": rank, "algorithm.shaping": "none"}
    shared = [tune(function, generations=1, set=changes) for function in (loss, plain_loss)]
    monkeypatch.setattr(calls.Calls, "takes_nearby", False)
    whole = tune(generations=1, set=changes).last.state["algorithm.momentum"]
    for run in shared:
        assert "calls.footprint.weights" in run.last.state
        assert (run.last.state["algorithm.momentum"] - whole).norm() < 0.01 * whole.norm()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the candidates are scored one at a time")
@pytest.mark.parametrize("function", [loss, plain_loss])
def test_threads_and_a_resume_change_nothing(function, tune, monkeypatch):
    monkeypatch.setattr(together, "_MODULES_AT_ONCE", 4)
    whole, part = tune(function, generations=3, threads=2), tune(function, generations=1)
    resumed = tune(function, generations=3, out=part.path, resume_if_exists=True)
    assert mean_of(resumed).equal(mean_of(whole))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_scripted_module_is_given_whole_copies(tune):
    module = torch.jit.script(network())
    assert tune(module=module).best.value < plain_loss(module, WORDS)


def test_saves_take_at_most_a_tenth_of_the_time(tune, monkeypatch):
    """On a clock by which a generation takes 10 s, and a save 2 s."""
    spent = {"playing": 0, "saving": 0}
    save, saved = Checkpoint.save, []

    class Clock:
        perf_counter = staticmethod(lambda: sum(spent.values()))

    def slow_save(checkpoint, path, **options):
        spent["saving"] += 2
        saved.append((path.stem, checkpoint.generation))
        save(checkpoint, path, **options)

    def play(_):
        spent["playing"] += 10

    for module in (folder, recorder):
        monkeypatch.setattr(module, "time", Clock)
    monkeypatch.setattr(Checkpoint, "save", slow_save)
    tune(generations=20, callback=play, set={"algorithm.population": 2})
    assert spent["saving"] <= 0.1 * sum(spent.values())
    assert any(name == "last" and 0 < generation < 20 for name, generation in saved)
    assert saved[-1] == ("last", 20)


@pytest.mark.parametrize("kind", ["mlp", "rnn"])
def test_a_policy_plays_its_steps_as_it_would_its_whole_genomes(kind):
    table = {"env": {"id": "CartPole-v1"}, "algorithm": {"kind": "es", "rank": 2, "sigma": 0.01}}
    experiment = neuroevo.load_experiment(table, WIDE | {"policy.kind": kind})
    policy, candidates = experiment.built_policy, experiment.new_algorithm().ask_lazily()
    short, steps = in_short_form(policy, candidates)
    assert steps.genes < candidates.genes / 20

    def scores(policy, candidates, which):
        step = policy.bind_with_memory(candidates.rows(which))
        seen = torch.randn(4, 3, 4, generator=torch.manual_seed(0))[which]
        memory = torch.zeros(len(which), 3, policy.memory_size)
        return step(seen, step(seen, memory)[1])[0]

    everyone, some = torch.arange(4), torch.tensor([3, 1])
    expected = scores(policy, candidates, everyone)
    torch.testing.assert_close(scores(short, steps, everyone), expected, atol=1e-3, rtol=1e-3)
    assert scores(short, steps, some).equal(scores(short, steps, everyone)[some])


@pytest.mark.slow
def test_a_large_policy_gets_rank_one_resumes_exactly_and_keeps_no_milestones(tmp_path):
    options = {"env": "CartPole-v1", "set": WIDE | BRIEF, "threads": 1, "progress": False}
    whole = neuroevo.evolve(generations=3, out=tmp_path / "whole", **options)
    part = neuroevo.evolve(generations=1, out=tmp_path / "part", **options)
    assert (whole.engine, whole.last.experiment.algorithm.rank) == ("torch", 1)
    assert len(mean_of(whole)) >= LARGE
    assert mean_of(neuroevo.resume(part.path, generations=3, threads=1)).equal(mean_of(whole))
    assert not list(whole.path.glob("champions/*"))


@pytest.mark.slow
def test_a_pretend_gpu_searches_as_the_cpu_does(tune, tmp_path):
    def means(device):
        options = {"device": device, "generations": 1}
        played = neuroevo.evolve(
            env="CartPole-v1",
            set=WIDE | BRIEF,
            engine="torch",
            progress=False,
            out=tmp_path / device,
            threads=1,
            **options,
        )
        return [mean_of(run).cpu() for run in (tune(**options), played)]

    with pretend_gpu():
        on_gpu = means("cuda")
    torch.testing.assert_close(on_gpu, means("cpu"))


@pytest.fixture
def refusal(monkeypatch):
    """The message of a run, on a machine that has so many bytes free."""
    monkeypatch.setattr(memory, "ALWAYS_FREE", 0)

    def message(free, run):
        monkeypatch.setattr(memory, "free_bytes", lambda: free)
        with pytest.raises(InputError, match="of memory") as caught:
            run()
        return str(caught.value)

    return message


def number_after(words, message):
    return int(re.search(rf"{words} ([\d,]+)", message)[1].replace(",", ""))


def test_a_run_that_cannot_fit_is_told_the_population_that_does(refusal, tune, tmp_path):
    def run(population=64):
        return tune(generations=1, set={"algorithm": {"kind": "ga", "population": population}})

    message = refusal(60_000_000, run)
    assert "algorithm.kind = 'es'" in message
    assert not list(tmp_path.iterdir())
    most = number_after("population to at most", message)
    assert run(most).generations == 1
    refusal(60_000_000, lambda: run(most + 2))


def test_a_module_that_cannot_fit_is_told_how_much_to_freeze(refusal, tune):
    most = number_after("freeze all but", refusal(10_000_000, tune))
    module = network().requires_grad_(False)
    module[1].requires_grad_(True)
    assert 256 * 257 <= most < 256_000
    assert tune(module=module, generations=1).generations == 1


def test_a_policy_that_cannot_fit_is_refused_before_any_genome_is_made(refusal, monkeypatch):
    monkeypatch.setattr("neuroevo.policies.mlp.MLP.module", None)
    message = refusal(10**7, lambda: neuroevo.evolve(env="CartPole-v1", set=WIDE))
    assert number_after("use at most", message) == 10**7 // 64
