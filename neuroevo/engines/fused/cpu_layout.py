"""How one thread lays out the episodes that it has in flight, each in a slot of its own.

One episode is a long chain of steps that each wait for the last. Several keep the processor busy,
and where their numbers lie side by side, one instruction serves them all.
"""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from neuroevo.engines.fused.choosing import Player
from neuroevo_envs.compiled.lanes import WIDTH

_CACHE_LINE = 128
_WORD = 8
_MAX_STATE_BYTES = 2**11
_MAX_WEIGHTS_ABREAST = 700
_MAX_WEIGHTS_APART = 2**9
"""Past these, the slots would push each other out of the processor's nearest cache."""
_FEW, _MAX_STATE_BYTES_OF_FEW, _MAX_WEIGHTS_OF_FEW = 4, 2**17, 2**11
"""Up to these, a few slots still pay: one's network runs while another's rules wait."""


EpisodeSlots: TypeAlias = Any
"""One thread's arrays, as a record, so that compiled code knows where each lies."""


class SlotLayout:
    """Item `i` of a slot's weights, sight or scratch is at `slot × room + i × stride`.

    Each seat has all of those, and a seat's begin one `span` after those of the seat before.
    """

    def __init__(self, player: Player) -> None:
        self._player = player
        self._fresh = np.asarray(player.game.new_states(1))
        dtype, abreast = self._fresh.dtype, player.compiled.abreast
        self.seats = seats = player.game.seats
        # In a game of turns, each slot would wait for a different seat.
        is_light = dtype.itemsize <= _MAX_STATE_BYTES and not player.game.takes_turns
        fits = abreast and (abreast.weights_size <= _MAX_WEIGHTS_ABREAST or player.compiled.express)
        self.abreast = abreast if is_light and fits else None
        """The policy's form, if it plays an episode in each lane."""
        self.form = self.abreast or player.compiled
        self.is_spread = is_spread = is_light and _holds_only_numbers(dtype)
        is_small = self.form.weights_size <= _MAX_WEIGHTS_APART
        has_company = self.abreast or (is_spread and is_small)
        few_fit = dtype.itemsize <= _MAX_STATE_BYTES_OF_FEW and not player.game.takes_turns
        few_fit &= self.form.weights_size * seats <= _MAX_WEIGHTS_OF_FEW
        few_fit &= not player.compiled.is_lookup
        self.slots = WIDTH if has_company else _FEW if few_fit else 1
        self.stride = WIDTH if self.abreast else 1
        sizes = self.form.weights_size, player.sight_size, self.form.scratch_size
        self.weights_room, self.sight_room, self.scratch_room = (
            1 if self.abreast else _whole_vectors(size) for size in sizes
        )
        self.weights_span, self.sight_span, self.scratch_span = (
            self.slots * (size if self.abreast else _whole_vectors(size)) for size in sizes
        )

        # A spread state has each field of all the slots side by side, so that LLVM can vectorise
        # the rules, which are written for one episode, over the slots.
        self._state_words = -(-dtype.itemsize // _WORD)
        self.word_stride = self.slots if is_spread else 1
        self.state_room = 1 if is_spread else self._state_words
        self.state = np.dtype((np.record, _spread(dtype, self.word_stride) if is_spread else dtype))
        slots = np.arange(self.slots)[:, None]
        self._word_places = (
            slots * self.state_room + np.arange(self._state_words) * self.word_stride
        )
        firsts = np.arange(seats)[:, None, None] * self.weights_span + slots * self.weights_room
        self._shared_places = firsts + self.form.shared_slots * self.stride
        self.info = dtype["info"]
        self.info_at = dtype.fields["info"][1] // _WORD  # type: ignore[index]
        self.info_words = -(-self.info.itemsize // _WORD)

    def new_memory(self) -> NDArray[np.int64]:
        """Room for one thread's `EpisodeSlots`."""
        return alone_in_cache(self.record.itemsize // _WORD, np.int64)

    @cached_property
    def record(self) -> np.dtype[Any]:
        player, seats = self._player, self.seats
        for_each_slot = {
            "words": (np.int64, self._state_words),  # the state
            "weights": (np.float32, seats * self.weights_span // self.slots),
            "sights": (np.float32, seats * self.sight_span // self.slots),
            "scratch": (np.float32, seats * self.scratch_span // self.slots),
            "actions": (player.actions.dtype, seats * player.actions.width),
            "rewards": (np.float64, seats),
            "sums": (np.float64, 2 * player.observation_size),  # of values, then of their squares
            "episodes": (np.int64, 1),  # which one the slot holds, or -1
            "genomes": (np.int64, seats),  # or -1, for none or a random player
            "dice": (np.uint64, seats),
            "draws": (np.int64, 0),  # whether actions are drawn, as the first item
            "progress": (np.int64, 0),  # the next episode, the end of its claim, and turns taken
        }
        fields = [
            (name, kind, (_whole_vectors(self.slots * max(size, 1)),))
            for name, (kind, size) in for_each_slot.items()
        ]
        return np.dtype(fields, align=True)

    def clear(
        self, words: NDArray[np.int64], shared_weights: NDArray[np.float32], draws: bool
    ) -> None:
        """Empty the slots, for a new job."""
        memory = words.view(self.record)[0]
        memory["words"][self._word_places] = self._fresh.view(np.int64)
        if len(shared_weights):
            memory["weights"][self._shared_places] = shared_weights
        memory["episodes"][:] = memory["genomes"][:] = -1
        memory["draws"][0], memory["progress"][:] = draws, 0

    def results(self, words: NDArray[np.int64]) -> NDArray[np.void]:
        """The `info` records [N] in [N, info_words]."""
        return np.ndarray(len(words), self.info, words, strides=words.strides[:1])


def alone_in_cache(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line and share none, so that threads do not slow each other."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype)


def _whole_vectors(size: int) -> int:
    return -(-size // WIDTH) * WIDTH


def _holds_only_numbers(state: np.dtype[Any]) -> bool:
    """Records of numbers count too, if they begin at a whole word."""
    return all(
        at % _WORD == 0 and _holds_only_numbers(kind) if kind.names else kind.kind in "biuf"
        for kind, at, *_ in (state.fields or {}).values()
    )


def _spread(record: np.dtype[Any], stride: int) -> np.dtype[Any]:
    """The same record, with `stride` words from each of its words to the next."""
    assert record.fields is not None
    kinds, offsets = zip(*(field[:2] for field in record.fields.values()), strict=True)
    return np.dtype(
        {
            "names": list(record.fields),
            "formats": [_spread(kind, stride) if kind.names else kind for kind in kinds],
            "offsets": [at // _WORD * _WORD * stride + at % _WORD for at in offsets],
            "itemsize": -(-record.itemsize // _WORD) * _WORD * stride,
        },
        align=True,
    )
