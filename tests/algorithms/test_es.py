import pytest
import torch

from neuroevo import ES
from neuroevo.algorithms.es import centred_ranks


def test_samples_are_mirrored_around_the_mean_with_deviation_sigma():
    es = ES(50, population=2000, sigma=0.3)
    forward, backward = (es.ask() - es.mean).view(2, -1)
    torch.testing.assert_close(forward, -backward)
    assert forward.std() == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize("population", [3, 5, 7])
def test_an_odd_population_is_refused(population):
    with pytest.raises(ValueError, match="mirrored pairs"):
        ES(4, population=population)


def test_ranks_are_centred_and_ties_share_theirs():
    assert centred_ranks(torch.tensor([7.0, -1, 7, 1e9, 0])).tolist() == [
        0.125,
        -0.5,
        0.125,
        0.5,
        -0.25,
    ]


def test_equal_fitness_moves_nothing():
    es = ES(5, population=8, sigma_learning_rate=1)
    mean, sigma = es.mean, es.sigma
    es.ask()
    es.tell(torch.ones(8))
    assert torch.equal(es.mean, mean)
    assert torch.equal(es.sigma, sigma)


def test_the_mean_follows_torchs_adam_on_the_rank_gradient():
    es = ES(6, population=10, sigma=0.2, learning_rate=0.03, weight_decay=0.1)
    twin = es.mean.clone().requires_grad_()
    adam = torch.optim.AdamW([twin], lr=0.03, weight_decay=0.1, maximize=True)
    for _ in range(8):
        genomes = es.ask()
        fitness = genomes.sin().sum(1).exp()
        utilities = fitness.argsort().argsort() / 9 - 0.5
        twin.grad = utilities @ (genomes - es.mean) / 0.2 / 5
        adam.step()
        es.tell(fitness)
    torch.testing.assert_close(es.mean, twin.detach())


def test_without_shaping_one_large_loss_outweighs_many_small_gains():
    def direction(shaping):
        es = ES(1, population=200, sigma=1, initial_sigma=0, shaping=shaping)
        genes = es.ask()[:, 0]
        es.tell(genes - 1000 * (genes > 2))
        return es.mean.sign().item()

    assert (direction("ranks"), direction("none")) == (1, -1)


def test_schedules_halve_down_to_their_floors():
    sigma = {"sigma": 0.8, "sigma_half_life": 1, "sigma_min": 0.15}
    es = ES(
        1,
        population=2,
        learning_rate=0.4,
        learning_rate_half_life=2,
        learning_rate_min=0.15,
        **sigma,
    )
    seen = []
    for _ in range(5):
        seen.append((es.sigma.item(), es.learning_rate))
        es.tell(es.ask()[:, 0])
    assert [sigma for sigma, _ in seen] == pytest.approx([0.8, 0.4, 0.2, 0.15, 0.15])
    assert [rate for _, rate in seen[::2]] == pytest.approx([0.4, 0.2, 0.15])


def test_a_learned_step_size_shrinks_only_for_the_gene_that_is_at_a_peak():
    es = ES(2, population=200, sigma=0.5, sigma_learning_rate=0.1, initial_sigma=0)
    for _ in range(60):
        es.tell(-es.ask()[:, 0].square())
    assert es.sigma[0] < 0.1
    assert es.sigma[1] == pytest.approx(0.5, rel=0.2)


def test_a_large_population_is_made_in_chunks_and_trains_as_if_held_whole(train_on, monkeypatch):
    changes = {
        "fitness.shared_seeds": False,
        "policy.normalise": "running",
        "env.max_episode_steps": 9,
    }
    whole = train_on("Pendulum-v1", changes, name="whole")
    for module in ("candidates", "mirrored"):
        monkeypatch.setattr(f"neuroevo.algorithms.{module}.GENES_AT_ONCE", 12)
    es = ES(4, population=8)
    chunks = [chunk for _, chunk in es.ask_lazily().chunks()]
    assert list(map(len, chunks)) == [3, 3, 2]
    assert torch.cat(chunks).equal(es.ask())
    parts = train_on("Pendulum-v1", changes, name="parts")
    assert parts.last.state["algorithm.mean"].equal(whole.last.state["algorithm.mean"])
