"""Random entities, and how a child differs from its parent."""

import numpy as np

from neuroevo_envs.arena import effects
from neuroevo_envs.arena.effects import MAX_STAT, MIN_STAT, STAT_TOTAL
from neuroevo_envs.arena.names import ACTION_COUNT, MOVE_COUNT, PERCEPT_COUNT, STAT_COUNT, Stat
from neuroevo_envs.arena.records import LEFT_OUT, MAX_PRIORITY, Genes
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.stream import below, uniform
from neuroevo_envs.game import State

_STANDARD_SHARE = 0.8
"""Of redrawn actions. The rest are moves."""


@compiled
def draw_entity(state: State, genes: Genes) -> None:
    # Seven free stats, redrawn until the eighth fits, are uniform over the valid splits.
    left = 0
    while not MIN_STAT <= left <= MAX_STAT:
        left = STAT_TOTAL
        for stat in range(STAT_COUNT - 1):
            value = MIN_STAT + below(state, MAX_STAT)
            genes.stats[stat] = value
            left -= value
    genes.stats[STAT_COUNT - 1] = left
    for percept in range(PERCEPT_COUNT):
        genes.priorities[percept] = 1 + below(state, MAX_PRIORITY) if percept else 0
        genes.actions[percept] = below(state, ACTION_COUNT)
        genes.moves[percept] = below(state, MOVE_COUNT)


@compiled
def mutate(state: State, genes: Genes) -> None:
    """Turn a copy of a parent into its child. A percept that is left out stays left out."""
    mutation = int(np.int64(genes.stats[Stat.MUTATION.value]))
    redraw_chance, shift_chance = effects.redraw_chance(mutation), effects.shift_chance(mutation)
    largest_shift = effects.largest_shift(mutation)
    for percept in range(PERCEPT_COUNT):
        if uniform(state) < redraw_chance:
            if uniform(state) < _STANDARD_SHARE:
                genes.actions[percept] = below(state, ACTION_COUNT)
            else:
                genes.moves[percept] = below(state, MOVE_COUNT)
        if genes.priorities[percept] != LEFT_OUT and uniform(state) < shift_chance:
            size = 1 + below(state, largest_shift)
            shifted = genes.priorities[percept] + size * (2 * below(state, 2) - 1)
            genes.priorities[percept] = min(max(shifted, 1), MAX_PRIORITY)
    if uniform(state) < effects.stat_change_chance(mutation):
        _change_stats(state, genes, mutation)


@compiled
def _change_stats(state: State, genes: Genes, mutation: int) -> None:
    stats, raised = genes.stats, 0
    for _ in range(1 + below(state, effects.most_stats_raised(mutation))):
        stat = below(state, STAT_COUNT)
        while raised >> stat & 1:
            stat = below(state, STAT_COUNT)
        raised |= 1 << stat
        amount = min(1 + below(state, effects.largest_raise(mutation)), MAX_STAT - stats[stat])
        # The other seven hold at least 300, so one of them can pay.
        payer = below(state, STAT_COUNT)
        while payer == stat or stats[payer] - amount < MIN_STAT:
            payer = below(state, STAT_COUNT)
        stats[stat] += amount
        stats[payer] -= amount
