"""Whom a generation's candidates meet."""

import torch
from torch import Generator, Tensor

from neuroevo.engines.seated.seating import Lineup
from neuroevo.problems.selfplay.league import League
from neuroevo.problems.selfplay.settings import LeagueSettings

_MAX_SHAKEN_GENES = 2**19
"""Past this, games share their shaken rivals, since making one costs more than a short game."""
_FEWEST_SHAKEN = 16
_UNSHAKEN = 0.15
"""This share of rivals stay as they are, so that their very lines of play get an answer."""


def rivals_for(
    shape: tuple[int, int],
    league: League,
    settings: LeagueSettings,
    lineup: Lineup,
    generator: Generator,
) -> tuple[Tensor, Tensor]:
    """Rivals' genomes, and which of them plays each game: [groups of candidates, games].

    A share of the games is against the latest champion, a share against any of the past, and the
    rest against the league's mixture.
    """
    chances = (1 - settings.latest - settings.past) * league.shares + settings.past / league.size
    chances[-1] += settings.latest
    groups, games = shape
    # Evenly spaced draws, so that each group meets the rivals in about the right proportions.
    places = (torch.arange(games) + torch.rand(groups, 1, generator=generator).double()) / games
    places = places.gather(1, torch.rand(shape, generator=generator).argsort(1))
    members = torch.searchsorted(chances.cumsum(0), places).clamp(max=league.size - 1)
    if not settings.shake:
        return league.genomes, members
    count = min(members.numel(), max(_MAX_SHAKEN_GENES // lineup.genes, _FEWEST_SHAKEN))
    genomes = shaken(league.genomes[members.flatten()[:count]], settings.shake, lineup, generator)
    return genomes, (torch.arange(members.numel()) % count).view(shape)


def shaken(genomes: Tensor, most: float, lineup: Lineup, generator: Generator) -> Tensor:
    """Each with noise in its weights, of between 0 and `most` times their own size."""
    draws = torch.rand(len(genomes), 1, generator=generator)
    strength, parts = most * (draws - _UNSHAKEN).clamp(min=0) / (1 - _UNSHAKEN), []
    for policy, span in zip(lineup.policies, lineup.spans, strict=True):
        genes = genomes[:, span]
        if policy.choices:
            redrawn = torch.rand(genes.shape, generator=generator) < strength / (1 + strength)
            others = torch.randint(policy.choices, genes.shape, generator=generator)
            parts.append(torch.where(redrawn, others.float(), genes))
            continue
        is_weight = (
            torch.ones_like(genes)
            if policy.layout is None
            else torch.stack([policy.weights_in(each) for each in genes]).float()
        )
        size = (genes * is_weight).norm(dim=1) / is_weight.sum(1).clamp(min=1).sqrt()
        noise = torch.randn(genes.shape, generator=generator)
        parts.append(genes + noise * is_weight * strength * size[:, None])
    return torch.cat(parts, 1)
