import errno
import threading

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_accumulator import (
    EventAccumulator as PluginAccumulator,
)

import neuroevo
from neuroevo import InputError, seeds
from neuroevo.engines import Engine, make_engine
from neuroevo.logs import layout
from neuroevo.protocol.checkpoint import Checkpoint
from tests.runs.outcomes import contents, rows


@pytest.fixture
def calls(monkeypatch):
    """The seeds and results of each call of an engine."""
    seen, play = [], Engine.play_matches

    def recording(self, matches, **options):
        seen.append((matches.seeds, play(self, matches, **options)))
        return seen[-1][1]

    monkeypatch.setattr(Engine, "play_matches", recording)
    return seen


def test_a_run_leaves_all_its_files(evolve):
    run = evolve(generations=7)
    assert {"config.toml", "metrics.csv", "best.safetensors", "last.safetensors"} < {
        p.name for p in run.path.iterdir()
    }
    assert list(layout.champions(run.path)) == list(range(7))
    assert [row["generation"] for row in rows(run.path)] == list("0123456")
    assert (
        (run.path / "metrics.csv")
        .read_text()
        .startswith(
            "generation,fitness_max,fitness_mean,fitness_min,score_max,score_mean,env_steps,seconds"
        )
    )


def test_the_log_holds_what_was_played_validation_included(evolve, calls):
    run = evolve(generations=4, changes={"fitness.formula": "steps - score"})
    (_, first), *_, (_, last), _ = calls
    row = {name: float(value) for name, value in rows(run.path)[-1].items()}
    fitness = (last["steps"] - last["score"]).numpy()
    assert row["env_steps"] == run.env_steps == sum(played["steps"].sum() for _, played in calls)
    assert [row[f"fitness_{each}"] for each in ("max", "mean", "min")] == pytest.approx(
        [fitness.max(), fitness.mean(), fitness.min()]
    )
    assert float(rows(run.path)[0]["score_mean"]) == pytest.approx(first["score"].mean().item())


@pytest.mark.parametrize(("shared", "distinct"), [(True, 2), (False, 60)])
def test_training_validation_and_users_never_share_a_seed(evolve, calls, shared, distinct):
    evolve(generations=2, changes={"fitness.episodes": 2, "fitness.shared_seeds": shared})
    first, validation, second, again = (set(games.flatten().tolist()) for games, _ in calls)
    assert len(first) == len(second) == distinct
    assert validation == again
    assert len(first | second | validation) == 2 * distinct + 10
    assert min(first | second | validation) >= 2**32


def test_the_saved_best_scores_what_was_reported_for_it(evolve):
    run = evolve(generations=40, changes={"algorithm.population": 200})
    agent = neuroevo.load(run.path)
    with make_engine(agent.task, agent.policy) as engine:
        score = engine.play(agent.genome[None], seeds.validation_seeds(run.experiment.seed, 10))[
            "score"
        ]
    best_scores = [float(row["best_score"]) for row in rows(run.path)]
    assert score.mean() == run.best_score == best_scores[-1] > best_scores[0]
    assert best_scores == sorted(best_scores)
    assert torch.equal(run.best.genome, agent.genome)


def test_a_change_on_resuming_is_a_stage(evolve):
    stage = {"algorithm.population": 9, "fitness.formula": "steps"}
    planned = evolve("planned", 6, {"stages": [{"from_generation": 3, **stage}]})
    resumed = neuroevo.resume(evolve("resumed", 3, {"stages": []}).path, generations=6, set=stage)
    assert len(resumed.last.state["algorithm.population"]) == 9
    assert contents(planned.path) == contents(resumed.path)
    assert (planned.path / "config.toml").read_text() == (resumed.path / "config.toml").read_text()


def test_a_resume_goes_to_the_total_last_asked_for_on_the_same_engine(evolve):
    run = evolve(generations=3, max_seconds=0, engine="torch")
    assert run.generations == 1
    assert neuroevo.resume(run.path, generations=5, max_seconds=0).generations == 2
    resumed = neuroevo.resume(run.path)
    assert (resumed.generations, resumed.engine) == (5, "torch")
    assert neuroevo.resume(run.path).env_steps == resumed.env_steps


def test_what_was_written_after_the_last_checkpoint_is_undone(evolve):
    """What a kill leaves: logs, champions and a best that are ahead of `last`."""
    run = evolve("killed", 2)
    early = {name: (run.path / name).read_bytes() for name in (layout.LAST, layout.CONFIG)}
    neuroevo.resume(run.path, generations=30, set={"fitness.formula": "score + steps"})
    for name, data in early.items():
        (run.path / name).write_bytes(data)
    with (run.path / "metrics.csv").open("a") as file:
        file.write("30,1")
    neuroevo.resume(run.path, generations=5)
    assert contents(run.path) == contents(evolve("unbroken", 5).path)
    events = PluginAccumulator(str(run.path))
    events.Reload()
    assert [event.step for event in events.Tensors("fitness/max")] == [0, 1, 2, 3, 4]


def test_tensorboard_reads_the_run_back(evolve):
    run = evolve(generations=5)
    events = EventAccumulator(str(run.path)).Reload()
    logged = [float(row["fitness_mean"]) for row in rows(run.path)]
    assert [event.value for event in events.Scalars("fitness/mean")] == pytest.approx(logged)
    assert [event.step for event in events.Scalars("validation/score")] == [0, 1, 3]
    assert events.Scalars("population/diversity")[0].value == pytest.approx(3**0.5, rel=0.05)
    assert events.Scalars("time/steps_per_second")[0].value > 0
    assert events.Histograms("champion/weights")[0].histogram_value.num == 254
    assert events.Images("champion/game")[0].encoded_image_string.startswith(b"\x89PNG")
    assert b"roulette" in events.Tensors("config/text_summary")[0].tensor_proto.string_val[0]


def test_log_every_thins_the_rows_and_changes_nothing_else(evolve):
    assert rows(evolve("thin", 8, {"log_every": 3}).path) == rows(evolve("full", 8).path)[::3]


def test_a_run_starts_from_an_agent_and_its_config_repeats_it(evolve, tmp_path):
    run = evolve(generations=1, start="snake-classic")
    assert run.best_score > 15
    again = neuroevo.evolve(run.path / "config.toml", out=tmp_path / "again")
    assert contents(run.path) == contents(again.path)


def test_a_run_starts_from_a_population(evolve):
    source = evolve("source")
    run = evolve(generations=1, start=source.path / "last.safetensors")
    populations = (each.last.state["algorithm.population"].unique(dim=0) for each in (source, run))
    assert torch.equal(*populations)


def test_starting_from_another_network_is_refused_before_a_folder_is_made(evolve, tmp_path):
    with pytest.raises(InputError, match=r"294 genes.*254"):
        evolve(start="snake-adjacent")
    assert not (tmp_path / "run").exists()


def test_nothing_is_overwritten(evolve, tmp_path):
    run = evolve()
    before = contents(run.path)
    with pytest.raises(InputError, match="already holds a run"):
        evolve()
    with pytest.raises(InputError, match="another seed"):
        evolve(seed=99, resume_if_exists=True)
    with pytest.raises(InputError, match="already played 4"):
        neuroevo.resume(run.path, generations=3)
    with pytest.raises(InputError, match="policy cannot change"):
        neuroevo.resume(run.path, generations=9, set={"policy.activation": "relu"})
    with pytest.raises(InputError, match="not an empty folder"):
        evolve(".")
    assert contents(run.path) == before


def test_resume_if_exists_starts_and_then_continues(evolve):
    assert evolve(resume_if_exists=True, max_seconds=0).generations == 1
    assert contents(evolve(resume_if_exists=True).path) == contents(evolve("unbroken").path)


def test_two_writers_cannot_share_a_run(evolve):
    def intrude(run):
        with pytest.raises(InputError, match="another process is training"):
            neuroevo.resume(run.path)
        return True

    assert evolve(callback=intrude).generations == 0


def test_a_full_disk_leaves_the_last_good_checkpoint(evolve, monkeypatch):
    run, pieces = evolve("full", 2), Checkpoint._pieces

    def fill_disk(_):
        def write_some(checkpoint):
            yield next(pieces(checkpoint))
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(Checkpoint, "_pieces", write_some)

    with pytest.raises(OSError, match=r"No space left.*safetensors"):
        neuroevo.resume(run.path, generations=6, callback=fill_disk)
    monkeypatch.undo()
    assert Checkpoint.read(run.path / "last.safetensors").generation == 2
    assert contents(neuroevo.resume(run.path).path) == contents(evolve("unbroken", 6).path)


def test_many_runs_leave_no_thread_behind(evolve):
    before = threading.active_count()
    for index in range(20):
        evolve(f"run{index}", 1)
    assert threading.active_count() <= before


def test_an_agent_acts_in_its_env_as_evaluate_scored_it():
    agent = neuroevo.load("snake-classic")
    evaluation = agent.evaluate(episodes=3, seed=5)
    for seed, score, steps in zip([5, 6, 7], evaluation.scores, evaluation["steps"], strict=True):
        env, done = agent.make_env(), False
        observation, info = env.reset(seed=seed)
        while not done:
            observation, _, terminated, truncated, info = env.step(agent.act(observation))
            done = terminated or truncated
        replay = agent.replay(seed)
        while replay.advance():
            pass
        assert (info["score"], info["steps"]) == (score, steps)
        assert replay.info == info
    assert evaluation.standard_error == pytest.approx(np.std(evaluation.scores, ddof=1) / 3**0.5)
    assert agent.module(torch.zeros(6, 9)).shape == (6, 4)
    assert agent.make_env(rows=5).unwrapped.game.rows == 5


def test_before_the_first_generation_any_score_beats_the_best(evolve):
    seen = []
    run = evolve(generations=1, callback=lambda run: seen.append(run.best_score))
    assert seen == [-np.inf, run.best_score]
