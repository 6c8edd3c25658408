"""Whole episodes in worker processes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
import torch

from neuroevo import InputError
from neuroevo.engines import Compute, Matches, Task, make_engine
from neuroevo.engines.stepped import workers
from neuroevo.policies import RNN
from tests import habits
from tests.screen import wait_until


@pytest.fixture(autouse=True)
def _at_once(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 0)


def engine_and_work(task):
    policy = RNN(task.observation_space, task.action_space)
    genomes = torch.randn(5, policy.genes, generator=torch.Generator().manual_seed(0))
    engine = make_engine(task, policy, Compute(engine="torch", threads=2))
    matches = Matches.alone(policy, genomes, torch.tensor([1, 2, 3]), measure=True)
    return engine, lambda: {k: v.tolist() for k, v in engine.play_matches(matches).items()}


def test_a_worker_changes_no_bit_and_its_death_is_reported(monkeypatch):
    engine, play = engine_and_work(Task("tests.toy_envs:Toy-v0", acts="box", seconds=0.002))
    with engine:
        alone = play()
        ((remote, started),) = engine._engine.workers._remotes.items()
        wait_until(started.done, seconds=300)
        calls, ask = [], remote.ask
        monkeypatch.setattr(remote, "ask", lambda *given: calls.append(1) or ask(*given))
        for gains in (True, False):
            engine._engine._exact.gains_from_batches = gains
            assert play() == alone
        assert calls
        remote.process.kill()
        with pytest.raises(
            InputError, match=r"worker process for .*Toy-v0 died, with exit code (-9|1)"
        ):
            play()
        assert play() == alone
        (again,) = engine._engine.workers._remotes
    assert again.process.poll() is not None


@pytest.mark.parametrize("processes", [1, 2, 5])
@pytest.mark.parametrize("holds_back", [False, True])
def test_each_episode_is_in_one_share(processes, holds_back):
    for episodes in range(processes, 70):
        shares = workers._shares(torch.arange(episodes), processes, holds_back)
        assert sorted(torch.cat(shares).tolist()) == list(range(episodes))
        assert all(map(len, shares))
        assert holds_back or len(shares) == processes


def test_a_worker_that_is_free_takes_the_episodes_that_wait(tmp_path):
    class Counter:
        """This process's first share lasts until the other has played all the rest."""

        def __init__(self, is_here):
            self.is_here, self.close = is_here, lambda: None

        def play(self, matches):
            for seed in matches.seeds.ravel().tolist():
                (tmp_path / str(seed)).touch(exist_ok=False)
            if self.is_here:
                wait_until(lambda: len(list(tmp_path.iterdir())) == 20)
            return self.is_here

    matches = Matches.alone(SimpleNamespace(genes=1), torch.zeros(1, 1), torch.arange(20)).singly()
    here, there = Counter(is_here=True), Counter(is_here=False)

    class InAThread(workers._Worker):
        def ask(self, method, *arguments):
            self.answer = pool.submit(getattr(self, method), *arguments).result

    with ThreadPoolExecutor(1) as pool, closing(workers.Workers("", here, None, 2)) as shared:
        helper = InAThread(lambda: there)
        played = shared._play_lot(matches, torch.arange(20), [helper], holds_back=True)
    assert sum(len(share) for share, is_here in played if is_here) == 6
    assert sum(len(share) for share, is_here in played if not is_here) == 14


@pytest.mark.slow
def test_a_worker_never_plays_an_env_that_the_script_has_changed(monkeypatch):
    monkeypatch.setattr(habits.Larger, "length", 9)
    engine, play = engine_and_work(Task(habits.Larger))
    with engine:
        alone = play()
        (started,) = engine._engine.workers._remotes.values()
        wait_until(started.done, seconds=300)
        with pytest.warns(
            UserWarning, match="alone: a worker process would have another Larger.length"
        ):
            assert play() == alone
    assert alone["steps"] == [[9] * 3] * 5


def test_an_env_that_cannot_travel_is_played_here():
    class Local(habits.Larger):
        lock = threading.Lock()

    engine, play = engine_and_work(Task(Local))
    with engine, pytest.warns(UserWarning, match="in this process alone: it cannot be pickled"):
        assert play()["steps"] == [[6] * 3] * 5
