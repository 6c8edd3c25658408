import shutil
from pathlib import Path

import torch

import neuroevo
from neuroevo.algorithms.candidates import Candidates
from neuroevo.logs import layout
from neuroevo.protocol import milestones
from neuroevo.protocol.milestones import next_milestone
from neuroevo.runs.loading import load_checkpoint
from tests.runs.outcomes import rows


def sample_of(genomes):
    return milestones.sample_of(Candidates.of(genomes), torch.arange(len(genomes)))


def test_milestones_thin_out():
    kept = [each for each in range(1300) if next_milestone(each) == each]
    assert kept[:14] == [*range(11), 12, 15, 20]
    assert kept[-5:] == [500, 600, 800, 1000, 1200]


def test_a_milestone_holds_its_generation_from_the_fittest_down(evolve):
    asked = {}

    def note(run):
        asked[run.generations] = run.experiment.population(run.last.state)["population"]

    run = evolve(generations=14, changes={"champion_every": 11}, callback=note)
    kept = {n: load_checkpoint(path).agent for n, path in layout.champions(run.path).items()}
    assert list(kept) == list(range(13))
    assert "population" not in kept[11]
    assert torch.equal(kept[12]["population"][0], kept[12]["genome"])
    assert sorted(kept[12]["population"].tolist()) == sorted(asked[12].tolist())


def test_a_sample_is_bounded_and_spans_the_ranks():
    ranks = torch.arange(1000.0)[:, None]
    assert sample_of(ranks)["population"][[0, 1, -1], 0].tolist() == [0, 10, 999]
    assert len(sample_of(ranks.expand(-1, 10_000))["population"]) == 3
    assert sample_of(ranks.expand(-1, 20_000)) == {}


def test_they_change_nothing_that_a_run_plays(evolve):
    dense, sparse = (evolve(str(on), 6, {"milestones": on}) for on in (True, False))
    assert torch.equal(dense.best.genome, sparse.best.genome)
    assert [row["fitness_mean"] for row in rows(dense.path)] == [
        row["fitness_mean"] for row in rows(sparse.path)
    ]


def test_a_run_from_before_them_keeps_only_the_champions_that_it_did(tmp_path):
    stored = Path(__file__).parents[1] / "released/format-1/snake-classic"
    run = neuroevo.resume(shutil.copytree(stored, tmp_path / "run"), generations=5, threads=1)
    assert list(layout.champions(run.path)) == [0, 3]
