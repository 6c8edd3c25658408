"""Tests for a GPU. Without one, test_without_gpu.py runs them in the simulator, on fewer games."""

import _thread
import json
import os
import threading
from dataclasses import replace
from importlib.util import find_spec

import pytest
import torch

import neuroevo
from neuroevo import cli
from neuroevo.check_gpu import CheckGpu
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.engines.matches import SEEN, Matches
from neuroevo.policies import MLP
from neuroevo.protocol import world
from neuroevo.tools import gpu_check, gpu_trials
from neuroevo_envs.core.errors import InputError
from tests.engines.endless import dithering_snake
from tests.engines.test_seats import contest
from tests.gpu import cases
from tests.runs.outcomes import contents

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
POPULATION = 8 if SIMULATED else 50_000
"""With two games each, more episodes than there are lanes."""

pytestmark = [
    pytest.mark.skipif(not (SIMULATED or torch.cuda.is_available()), reason="needs a GPU"),
    pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra"),
]
needs_hardware = pytest.mark.skipif(SIMULATED, reason="the simulator has no such thing")


def fused(agent, device="cuda"):
    return make_engine(agent.task, agent.policy, Compute(engine="fused", device=device))


def table(episodes):
    """[results, genomes, episodes], with a row for each item of a result that is a vector."""
    columns = [torch.atleast_3d(episodes[name].cpu()).flatten(2) for name in sorted(episodes)]
    return torch.cat(columns, 2).movedim(2, 0)


@pytest.mark.parametrize(
    ("name", "shared_seeds"), [*((name, False) for name in cases.NAMES), ("walker", True)]
)
def test_the_gpu_plays_the_cpus_games(name, shared_seeds):
    agent = cases.agent(name)
    genomes = cases.mutants(agent, POPULATION)
    seeds = torch.arange(2 * POPULATION).view(-1, 2) + 2**62
    seeds = seeds[0] if shared_seeds else seeds
    with fused(agent) as gpu, fused(agent, "cpu") as cpu:
        ours, theirs = gpu.play(genomes, seeds), cpu.play(genomes, seeds)
    assert ours.keys() == theirs.keys()
    assert {(each.device.type, each.dtype) for each in ours.values()} == {("cuda", torch.float64)}
    assert len(theirs["reward"].unique()) > 1
    near_ties = 0 if SIMULATED or agent.policy.choices else 0.02
    # Continuous actions carry rounding into the rewards. Whole numbers below 1,000 must be equal.
    differs = ~torch.isclose(table(ours), table(theirs), rtol=1e-3)
    assert differs.any(0).double().mean() <= near_ties


@pytest.mark.parametrize("name", ["snake-classic", "walker"])
def test_a_recorded_game_is_the_one_that_was_scored(name):
    agent = neuroevo.load(name, device="cuda", set={"env.rows": 6})
    evaluation, replay = agent.evaluate(1, seed=3), agent.replay(3)
    while replay.advance():
        pass
    assert evaluation.engine == "fused"
    assert [len(replay.actions), replay.info["score"]] == evaluation.steps + evaluation.scores


def test_memory_and_sums_last_from_launch_to_launch_and_a_vector_of_actions_is_recorded():
    agent, played = cases.agent("pendulum-rnn"), []
    for device in ("cuda", "cpu"):
        with fused(agent, device) as engine:
            matches = Matches.alone(agent.policy, cases.mutants(agent, 4), torch.arange(2), True)
            sums = engine.play_matches(matches)[SEEN].cpu()
            played.append((sums, torch.tensor(engine.record(agent.genome, 0))))
    # A GPU fuses other multiplies with adds than a CPU does, and 20 steps carry that on.
    torch.testing.assert_close(*played, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["in turns", "abreast"])
def test_the_gpu_plays_and_records_the_cpus_games_of_several_seats(name):
    task, matches = contest(name)
    matches, played = matches.part(slice(3)), []
    for device in ("cuda", "cpu"):
        with make_engine(task, matches.policy, Compute(engine="fused", device=device)) as engine:
            played.append({k: v.cpu() for k, v in engine.play_matches(matches).items()})
            actions = engine.record_match(matches.part(slice(1, 2), slice(1)))
            played[-1]["actions"] = torch.tensor(actions)
    torch.testing.assert_close(*played, rtol=1e-3, atol=1e-3)


def test_the_length_of_a_launch_changes_nothing(monkeypatch):
    from neuroevo.engines.fused import cuda as fused_cuda

    agent = cases.agent("snake-classic")

    def play(rounds):
        launches = []
        monkeypatch.setattr(fused_cuda, "next_rounds", lambda *_: launches.append(1) or rounds)
        return table(fused(agent).play(cases.mutants(agent, POPULATION), [0, 1])), len(launches)

    (brief, many), (long, few) = play(1), play(10**6)
    assert many > 10 > few
    assert torch.equal(brief, long)


def test_no_genomes_or_no_seeds_give_empty_results():
    engine = fused(cases.agent("walker"))
    assert engine.play(torch.zeros(0, 256), [1])["score"].shape == (0, 1)
    assert engine.play(torch.zeros(2, 256), [])["score"].shape == (2, 0)


def test_a_run_resumes_exactly_and_continues_on_the_cpu(tmp_path):
    small = {"algorithm.population": 6, "fitness.episodes": 1, "validation.episodes": 2}
    options = {"device": "cuda", "progress": False}
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    run = neuroevo.evolve("walker", set=small, generations=4, out=whole, **options)
    neuroevo.evolve("walker", set=small, generations=2, out=halves, **options)
    neuroevo.resume(halves, generations=4, **options)
    assert run.engine == "fused"
    assert contents(whole) == contents(halves)
    assert neuroevo.resume(whole, generations=5, progress=False).generations == 5
    assert neuroevo.resume(whole, generations=6, **options).generations == 6


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_rules_that_raise_are_an_error_that_names_the_cause(device):
    task = Task("tests.toy_games:Brittle-v0")
    policy = MLP(task.observation_space, task.action_space, hidden=[])
    genomes = torch.zeros(5, policy.genes)  # a tie takes the first action, 2
    genomes[:4, -1] = 1
    with make_engine(task, policy, Compute(engine="fused", device=device)) as engine:
        with pytest.raises(InputError, match="Brittle-v0 raised AssertionError: the floor gave"):
            engine.play(genomes, range(4))
        assert engine.play(genomes[:4], range(4))["steps"].max() > 2


def test_a_population_that_does_not_fit_is_played_in_parts(monkeypatch):
    from neuroevo.engines.fused.cuda_layout import Layout

    def rows(self, genomes, slots, blank):
        if len(genomes) > room:
            raise torch.OutOfMemoryError
        return genomes

    agent, seeds, room = cases.agent("walker"), torch.arange(10).view(5, 2), 2
    engine, genomes = fused(agent), cases.mutants(agent, 5)
    whole = table(engine.play(genomes, seeds))
    monkeypatch.setattr(Layout, "rows", rows)
    assert torch.equal(table(engine.play(genomes, seeds)), whole)
    room = 0
    with pytest.raises(InputError, match="ran out of memory"):
        engine.play(genomes, seeds)
    with pytest.raises(InputError, match=r"reserves \d+ MiB there whatever the population"):
        fused(agent)


@pytest.fixture
def check_gpu(capsys, monkeypatch):
    if SIMULATED:
        monkeypatch.setattr(gpu_check, "_PARITY_GAMES", 8)
        monkeypatch.setattr(gpu_check, "_MIN_SECONDS", 0)

    def run(*arguments, checkpoints=("walker",)):
        code = 0
        try:
            cli.main(CheckGpu, [*checkpoints, "--json", *arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return code, out and json.loads(out), err

    return run


def test_check_gpu_reports_parity_and_speed_and_skips_what_is_too_slow(check_gpu):
    code, report, text = check_gpu("--populations", "1000000", "5", "--patience", "0")
    (walker,) = report["agents"]
    assert (code, report["passed"]) == (0, True)
    assert walker["parity"] == {"fused cuda": 1, "torch cuda": 1}
    assert walker["populations"] == [5, 1_000_000]
    assert list(walker["steps_per_second"]) == ["fused cuda", "fused cpu", "torch cuda"]
    assert all(few > 0 and many is None for few, many in walker["steps_per_second"].values())
    assert "|1,000,000|skipped|skipped|skipped|" in text.replace(" ", "")


def test_check_gpu_fails_when_the_gpu_plays_other_games(check_gpu, monkeypatch):
    from neuroevo.engines.fused.cuda import CudaEngine

    play = CudaEngine._play
    monkeypatch.setattr(
        CudaEngine, "_play", lambda self, m: play(self, m._replace(seeds=m.seeds + 1))
    )
    code, report, text = check_gpu("--populations", "1")
    assert (code, report["passed"]) == (1, False)
    assert "walker: FAILED" in text


def test_check_gpu_holds_its_trials_in_each_engine_that_can_play_them(check_gpu, monkeypatch):
    if SIMULATED:
        some = {name: gpu_trials.all_trials()[name] for name in ("xor", "organisms", "snake, cnn")}
        monkeypatch.setattr(gpu_trials, "all_trials", lambda: some)
        unmeasured = replace(world.installed(), gpu_checks=())
        monkeypatch.setattr(world, "installed", lambda: unmeasured)
        monkeypatch.setattr(gpu_trials, "_GENERATIONS", 1)
        monkeypatch.setattr(gpu_trials, "_GAMES", 1)
    code, report, text = check_gpu("--populations", "1", checkpoints=())
    assert code == 0, text
    engines = {trial["name"]: list(trial["parity"]) for trial in report["trials"]}
    assert engines["xor"] == ["fused cuda", "torch cuda"]
    assert engines["organisms"] == engines["snake, cnn"] == ["torch cuda"]


def test_a_trial_fails_when_the_gpu_plays_other_games_or_cannot_start(monkeypatch):
    from neuroevo.engines.fused.cuda import CudaEngine

    trial, play = gpu_trials.all_trials()["xor"], CudaEngine._play
    monkeypatch.setattr(gpu_trials, "_GAMES", 1)
    monkeypatch.setattr(
        CudaEngine, "_play", lambda self, m: play(self, m._replace(players=m.players.flip(0)))
    )
    verdict = gpu_trials.hold("xor", trial)
    assert (verdict.passed, verdict.parity["torch cuda"]) == (False, 1)
    monkeypatch.setattr(CudaEngine, "_warm_up", lambda _: 1 / 0)
    assert "FAILED (the fused engine could not start" in str(gpu_trials.hold("xor", trial))


def test_check_gpu_goes_on_past_a_population_that_does_not_fit(check_gpu, monkeypatch):
    from neuroevo.engines.fused.cuda import CudaEngine

    def play(self, matches, play=CudaEngine._play):
        if len(matches.seeds) == 3:
            raise torch.OutOfMemoryError
        return play(self, matches)

    monkeypatch.setattr(CudaEngine, "_play", play)
    code, report, _ = check_gpu("--populations", "2", "3")
    rates = report["agents"][0]["steps_per_second"]
    assert (code, rates["fused cuda"][1]) == (0, None)
    assert rates["fused cpu"][1] > 0


@pytest.mark.parametrize(
    "flag", [("--populations", "0"), ("--populations", "9" * 9), ("--patience", "nan")]
)
def test_check_gpu_refuses_bad_flags(check_gpu, flag):
    code, _, text = check_gpu(*flag)
    assert code == 2
    assert text.startswith(f"error: {flag[0]} should be")


@needs_hardware
def test_the_kernel_runs_in_order_on_torchs_current_stream():
    agent = cases.agent("walker")
    engine, genomes = fused(agent), cases.mutants(agent, 100).cuda()
    expected, late = table(engine.play(genomes, [0])), torch.zeros_like(genomes)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        seeds = torch.zeros(1, dtype=torch.int64, device="cuda")
        torch.cuda._sleep(10**9)
        assert torch.equal(table(engine.play(late.copy_(genomes), seeds)), expected)


@needs_hardware
def test_too_little_memory_is_a_message_and_the_engine_survives():
    agent = cases.agent("walker")
    engine = fused(agent)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**27 / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(InputError, match="ran out of memory"):
            engine.play(agent.genome[None], torch.arange(2**25))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert engine.play(agent.genome[None], [0])["steps"].item() > 0


def test_ctrl_c_stops_an_endless_episode():
    task, policy, dither = dithering_snake()
    engine = make_engine(task, policy, Compute(engine="fused", device="cuda"))
    engine.play(dither * 0, [0])
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        engine.play(dither, range(20))
