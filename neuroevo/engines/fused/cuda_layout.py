"""Where a lane, which is one GPU thread, keeps its episode and its weights."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.errors import TooLargeForGpuError
from neuroevo.engines.fused.choosing import Player
from neuroevo_envs.compiled import shared
from neuroevo_envs.seats import mask_span, movers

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

    def __init__(self, player: Player) -> None:
        self._fresh, policy = player.game.new_states(1), player.compiled
        self._shared_arrays = shared.held(player.game.shared_arrays())
        self._uploaded: list[Tensor] = []
        self.memory_size, self.observation_size = player.memory_size, player.observation_size
        self.sight_size, self.action_size = player.sight_size, player.actions.width
        self.action_kind, self.mask_span = player.actions.dtype, mask_span(player.game)
        self.seats, self.movers = player.game.seats, movers(player.game)
        memories = self.seats * self.memory_size // 2 * 2 + 2  # whole words, and not none
        fields: Any = [
            ("episode", np.int64),
            ("steps", np.int64),
            ("genomes", np.int64, (self.seats,)),
            ("rewards", np.float64, (self.seats,)),
            ("dice", np.uint64, (self.seats,)),
            ("memory", np.float32, (memories,)),
            ("state", self._fresh.dtype),
        ]
        self.lane = np.dtype((np.record, np.dtype(fields, align=True)))
        self.lane_words = self.lane.itemsize // _WORD

        self._info = self._fresh.dtype["info"]
        self.info_at = (_offset(self.lane, "state") + _offset(self._fresh.dtype, "info")) // _WORD
        self.info_words = -(-self._info.itemsize // _WORD)

        self.scratch_size = max(policy.scratch_size, 1)  # a local array cannot be empty
        self._weights_size, self._shared_slots = policy.weights_size, policy.shared_slots
        self._genes_are_weights = np.array_equal(policy.slots, np.arange(policy.weights_size))
        self.copies_weights = (
            not self._genes_are_weights and policy.weights_size <= _MAX_COPIED_WEIGHTS
        )
        self.copy_size = policy.weights_size if self.copies_weights else 1
        floats = self.sight_size + self.seats * (self.scratch_size + self.copy_size)
        self.lane_bytes = self.lane.itemsize + 4 * floats
        self._check_size()

    def idle_lane(self, device: str) -> Tensor:
        """int64 [lane_words]: a lane whose state has the game's settings, and waits for an episode.

        It points at copies of the game's shared arrays on the device, which this layout keeps.
        """

        def upload(array: NDArray[Any]) -> int:
            self._uploaded.append(torch.tensor(array.ravel().view(np.uint8), device=device))
            return self._uploaded[-1].data_ptr()

        lane = np.zeros(1, self.lane)
        lane["state"] = self._fresh
        shared.link(lane["state"], self._shared_arrays, upload)
        return torch.tensor(lane.view(np.int64), device=device)

    def blank(self, shared_weights: NDArray[np.float32]) -> Tensor:
        """The weights before any gene is in them."""
        weights = np.zeros(1 if self._genes_are_weights else self._weights_size, np.float32)
        weights[self._shared_slots] = shared_weights
        return torch.from_numpy(weights)

    def rows(self, genomes: Tensor, slots: Tensor, blank: Tensor) -> Tensor:
        """What the kernel reads: the genomes themselves, or a large network's padded weights."""
        if self.copies_weights or self._genes_are_weights:
            return genomes
        return blank.repeat(len(genomes), 1).index_copy_(1, slots, genomes)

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
        if (size := self.lane_bytes) > MAX_LANE_BYTES:
            limit = f"has {MAX_LANE_BYTES:,} bytes for an episode on a GPU"
            raise TooLargeForGpuError(f"the fused engine {limit}, and this needs {size:,}")
        if self._weights_size > MAX_WEIGHTS and not self._genes_are_weights:
            limit = f"takes up to {MAX_WEIGHTS:,} weights on a GPU"
            raise TooLargeForGpuError(f"the fused engine {limit}, not {self._weights_size:,}")


def _offset(record: np.dtype[Any], name: str) -> int:
    assert record.fields is not None
    return int(record.fields[name][1])
