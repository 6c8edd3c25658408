"""Where a lane, which is one GPU thread, keeps its episode and its weights."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.errors import GpuObstacleError
from neuroevo.policies import CompiledPolicy
from neuroevo_envs.game import Game

MAX_LANE_BYTES = 2**16
"""The driver reserves a lane's memory for every thread that the GPU could hold."""

MAX_WEIGHTS = 2**18
"""One lane runs a whole network, and a launch of even a few steps has to stay short."""

_MAX_COPIED_WEIGHTS = 2**11
_WORD = 8


class Layout:
    """A lane is a record, moved around as int64 words: torch has no records.

    The GPU interleaves its threads' local memory, so a warp that reads the same field or weight of
    32 different episodes reads one run of memory. A small network is therefore copied there.
    """

    def __init__(self, game: Game, policy: CompiledPolicy) -> None:
        self._fresh = game.new_states(1)
        counters = [(name, np.int64) for name in ("episode", "genome", "steps")]
        fields = [*counters, ("reward", np.float64), ("state", self._fresh.dtype)]
        self.lane = np.dtype((np.record, np.dtype(fields, align=True)))
        self.lane_words = self.lane.itemsize // _WORD

        self._info = self._fresh.dtype["info"]
        self.info_at = (_offset(self.lane, "state") + _offset(self._fresh.dtype, "info")) // _WORD
        self.info_words = -(-self._info.itemsize // _WORD)

        self.observation_size = math.prod(game.observation_space().shape or ())
        self.scratch_size = max(policy.scratch_size, 1)  # a local array cannot be empty
        self._weights_size = policy.weights_size
        self._genes_are_weights = np.array_equal(policy.slots, np.arange(policy.weights_size))
        self.copies_weights = (
            not self._genes_are_weights and policy.weights_size <= _MAX_COPIED_WEIGHTS
        )
        self.copy_size = policy.weights_size if self.copies_weights else 1
        self._check_size()

    def idle_lane(self) -> NDArray[np.int64]:
        """[lane_words]: a lane whose state has the game's settings, and waits for an episode."""
        lane = np.zeros(1, self.lane)
        lane["state"] = self._fresh
        return lane.view(np.int64)

    def rows(self, genomes: Tensor, slots: Tensor) -> Tensor:
        """What the kernel reads: the genomes themselves, or a large network's padded weights."""
        if self.copies_weights or self._genes_are_weights:
            return genomes
        return genomes.new_zeros(len(genomes), self._weights_size).index_copy_(1, slots, genomes)

    def results(self, info: Tensor) -> dict[str, Tensor]:
        """The words of `info` records, [info_words, N], as float64 [N] for each field."""
        results = {}
        for name in self._info.names or ():
            word, byte = divmod(_offset(self._info, name), _WORD)
            kind = self._info[name]
            values = info[word].view(getattr(torch, kind.name))
            results[name] = values[byte // kind.itemsize :: _WORD // kind.itemsize].double()
        return results

    def _check_size(self) -> None:
        floats = self.observation_size + self.scratch_size + self.copy_size
        if (size := self.lane.itemsize + 4 * floats) > MAX_LANE_BYTES:
            limit = f"has {MAX_LANE_BYTES:,} bytes for an episode on a GPU"
            raise GpuObstacleError(f"the fused engine {limit}, and this needs {size:,}")
        if self._weights_size > MAX_WEIGHTS and not self._genes_are_weights:
            limit = f"takes up to {MAX_WEIGHTS:,} weights on a GPU"
            raise GpuObstacleError(f"the fused engine {limit}, not {self._weights_size:,}")


def _offset(record: np.dtype[Any], name: str) -> int:
    assert record.fields is not None
    return int(record.fields[name][1])
