import pytest
import torch

from neuroevo import ARS, ES, InputError
from neuroevo.algorithms import candidates, noise

SHAPES = [(12, 10), (12,), (6, 12)]
GENES = 204


@pytest.fixture
def keyed(monkeypatch):
    """Noise and genomes are made a few at a time, as a large network's are."""
    monkeypatch.setattr(noise, "_HELD", 500)
    monkeypatch.setattr(noise, "_PER_KEY", 200)
    monkeypatch.setattr(candidates, "GENES_AT_ONCE", 3 * GENES)
    monkeypatch.setattr("neuroevo.algorithms.mirrored.GENES_AT_ONCE", 3 * GENES)


def fitness_of(genomes):
    """That of a network with a hidden layer."""
    first, bias, second = genomes.split([120, 12, 72], -1)
    inputs = torch.linspace(-2, 3, 50).sin().view(10, 5)
    hidden = (first.unflatten(-1, (12, 10)) @ inputs + bias[..., None]).tanh()
    return -(second.unflatten(-1, (6, 12)) @ hidden - 1).square().mean((-1, -2))


@pytest.mark.parametrize("rank", [1, 3])
def test_low_rank_noise_has_that_rank_and_the_deviation_sigma(rank):
    es = ES(GENES, population=4000, sigma=0.5, rank=rank, weight_shapes=SHAPES)
    steps = (es.ask() - es.mean).double()
    torch.testing.assert_close(steps[:2000], -steps[2000:], atol=1e-6, rtol=0)
    assert torch.linalg.matrix_rank(steps[:20, :120].view(-1, 12, 10), 1e-5).unique() == rank
    assert steps.std(0).sub(0.5).abs().max() < 0.07


@pytest.mark.parametrize("rank", [1, 2])
def test_the_update_nears_the_true_gradient_as_the_population_grows(rank):
    def error(population):
        options = {"sigma": 0.01, "shaping": "none", "initial_sigma": 0.3}
        es = ES(GENES, population=population, rank=rank, weight_shapes=SHAPES, **options)
        gradient = torch.func.grad(fitness_of)(es.mean)
        es.tell(fitness_of(es.ask()))
        # Adam's first momentum is a tenth of the slope, which spans two sigmas.
        estimate = es.state()["momentum"] * 10 / (2 * 0.01)
        return float((estimate - gradient).norm() / gradient.norm())

    errors = [error(population) for population in (200, 3_200, 51_200)]
    assert errors[0] > 3 * errors[1] > 9 * errors[2]  # in theory each is a quarter of the last
    assert errors[2] < 0.11


@pytest.mark.parametrize("kind", [ES, ARS])
@pytest.mark.parametrize("rank", [0, 2])
def test_a_genome_is_the_same_whatever_it_is_made_with(kind, rank, keyed):
    whole, lazy = (kind(GENES, population=22, rank=rank, weight_shapes=SHAPES) for _ in range(2))
    for _ in range(2):
        genomes, made = whole.ask(), lazy.ask_lazily()
        chunks = [chunk for _, chunk in made.chunks()]
        assert len(chunks) == 8
        assert torch.cat(chunks).equal(genomes)
        assert made.rows(which := torch.tensor([21, 4, 4, 10])).equal(genomes[which])
        assert len(genomes.unique(dim=0)) == 22
        for each in (whole, lazy):
            each.tell(fitness_of(genomes))
        assert lazy.mean.equal(whole.mean)


@pytest.mark.parametrize("rank", [0, 1])
def test_the_update_draws_again_the_noise_that_was_scored(rank, keyed):
    es = ES(GENES, population=22, sigma=0.2, shaping="none", rank=rank, weight_shapes=SHAPES)
    directions = (es.ask() - es.mean) / 0.2
    es.tell(fitness := fitness_of(es.ask()))
    expected = (fitness - fitness.mean()) @ directions / 11
    torch.testing.assert_close(es.state()["momentum"] * 10, expected)


def test_a_population_too_large_to_hold_is_given_only_lazily():
    es = ES(2**20, population=2**10)
    with pytest.raises(InputError, match="ask_lazily"):
        es.ask()
    assert es.ask_lazily().rows(torch.tensor([1023])).shape == (1, 2**20)
