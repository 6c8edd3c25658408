"""The records that the compiled rules work on."""

from typing import Any, TypeAlias

import numpy as np

from neuroevo_envs.arena.board import CELLS
from neuroevo_envs.arena.names import PERCEPT_COUNT, STAT_COUNT
from neuroevo_envs.game import Fields

LEFT_OUT, MAX_PRIORITY = 0, 100

Genes: TypeAlias = Any
GENES = np.dtype(
    [
        ("stats", np.uint8, (STAT_COUNT,)),
        ("priorities", np.uint8, (PERCEPT_COUNT,)),
        ("actions", np.uint8, (PERCEPT_COUNT,)),
        ("moves", np.uint8, (PERCEPT_COUNT,)),
    ]
)
"""All that an entity inherits. Percept 0 fires when no other does, whatever its priority."""

Body: TypeAlias = Any
BODY = np.dtype(
    [
        ("score", np.int64),  # in units of POINT
        ("events", np.int64),  # percept bits, since its last activation
        ("noticed", np.int64),  # percept bits, at its latest activation
        ("missed_lots", np.int64),  # its chance to miss a percept, out of senses.LOTS
        ("clock", np.int32),  # when it is next due, in units of TICK
        ("arrived_at", np.int32),  # the tick in which it last changed cell
        ("cell", np.uint16),
        ("came_from", np.uint16),
        ("wait", np.int16),
        ("rest", np.int16),
        ("meal", np.int16),
        ("damage", np.int16),
        ("full_energy", np.int8),
        ("energy", np.int8),  # 0 during a rest
        ("facing", np.uint8),
        ("memory", np.int8),  # red, blue and yellow, from the lowest bit
        ("conditions", np.int8),  # what "became" and "ceased" compare with
        ("action", np.int8),  # those chosen for this tick
        ("move", np.int8),
        ("last_action", np.int8),
        ("last_move", np.int8),
    ],
    align=True,
)
"""An entity during a round, with its stats' effects worked out."""

LEARNER = 0
"""The seat of the entity that the Gymnasium env steers."""

_FEWEST_SEATS = 32


def state_fields(entities: int) -> Fields:
    seats = max(1 << (entities - 1).bit_length(), _FEWEST_SEATS)  # few shapes, so few compilations
    return {
        "rows": np.int64,
        "cols": np.int64,
        "ticks": np.int64,
        "entities": np.int64,
        "given": np.int64,  # seats whose genes are kept: a reset draws the others anew
        "share_limits": np.dtype((np.float64, (4,))),  # cumulative, in the order of board.DRAWN
        "tick": np.int64,  # ticks played
        "due_count": np.int64,
        "due": np.dtype((np.uint16, (seats,))),  # the seats that act in this tick
        "bodies": np.dtype((BODY, (seats,))),
        "genes": np.dtype((GENES, (seats,))),
        "cells": np.dtype((np.uint8, (CELLS,))),
        "occupants": np.dtype((np.uint16, (CELLS,))),  # a seat, where the cell has ENTITY
    }
