"""32-bit messages between two neighbours that both stay put, a byte a round.

A byte is 3 bits of index and 5 of payload. Index 0 holds silence (0), the type bytes (1 to 27) and
the requests (28 plus the direction of the one asked). Indices 1 to 7 carry the number, lowest bits
first, and the 3 bits left over are a checksum.

With a secret, a handshake comes first: a greeting, its reply, and then the request. Greeting and
reply differ, depend on the direction, and must each be met on the very next turn. So a neighbour
that copies states can neither take part nor relay.
"""

from collections.abc import Generator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple, TypeAlias

from neuroevo_envs.organisms.moves import STATES, opposite
from neuroevo_envs.organisms.player import KEYS, whole

SILENCE = 0
TYPES = range(1, 28)
_REQUEST = 28
_PAYLOAD_BITS, _PAYLOADS = 5, 32
_INDICES = range(1, 8)


class Message(NamedTuple):
    type: int
    value: int
    """A signed 32-bit number."""


_Talk: TypeAlias = Generator[int, int, Message | None]
"""Yields each byte to show, and is sent the byte that the partner shows on the next turn."""


class Messenger:
    """One organism's end of its conversations.

    Call `step` once a turn and show what it returns. Stay put while `is_busy`.
    """

    def __init__(self, secret: int | str | None = None) -> None:
        self.received: Message | None = None
        """The answer to `ask`, on the turn when it arrives whole."""
        self.direction = 0
        """Where the latest partner is."""
        self._greetings, self._replies = _passwords(secret)
        self._talk: _Talk | None = None
        self._opening: int | None = None

    @property
    def is_busy(self) -> bool:
        return self._talk is not None

    def ask(self, direction: int) -> None:
        """Begin to ask a neighbour for a message."""
        self._begin(direction, self._ask(direction))

    def caller(self, neighbours: Sequence[int]) -> int | None:
        """The direction of a neighbour that is asking this organism, if there is one."""
        for direction, shown in enumerate(neighbours):
            back = opposite(direction)
            if shown == (self._greetings[back] if self._greetings else _REQUEST + back):
                return direction
        return None

    def answer(self, direction: int, message: Message) -> None:
        """Begin to send a message to the `caller`."""
        kind, value = whole(message[0], TYPES, "a type"), whole(message[1], KEYS, "a value")
        self._begin(direction, self._answer(direction, encode(Message(kind, value))))

    def step(self, neighbours: Sequence[int]) -> int:
        """The external state to show this turn. A conversation that goes wrong just ends."""
        self.received = None
        opening, self._opening = self._opening, None
        if opening is not None or self._talk is None:
            return opening or SILENCE
        try:
            return self._talk.send(neighbours[self.direction])
        except StopIteration as end:
            self._talk, self.received = None, end.value
            return SILENCE

    def _begin(self, direction: int, talk: _Talk) -> None:
        self.direction = whole(direction, range(4), "a direction")
        self._talk, self._opening = talk, next(talk)

    def _ask(self, direction: int) -> _Talk:
        if self._greetings and (yield self._greetings[direction]) != self._replies[direction]:
            return None
        heard = [(yield _REQUEST + direction)]
        if heard[0] not in TYPES:
            return None
        for index in _INDICES:
            heard.append((yield SILENCE))
            if heard[-1] >> _PAYLOAD_BITS != index:
                return None
        return decode(heard)

    def _answer(self, direction: int, encoded: list[int]) -> _Talk:
        back = opposite(direction)
        if self._replies and (yield self._replies[back]) != _REQUEST + back:
            return None
        for byte in encoded:  # noqa: UP028 (a list cannot be sent the partner's bytes)
            yield byte
        return None


def encode(message: Message) -> list[int]:
    """The type byte and the seven data bytes."""
    bits = message.value % 2**32
    bits |= (bits + message.type) % 7 << 32
    payloads = [(bits >> _PAYLOAD_BITS * place) % _PAYLOADS for place in range(len(_INDICES))]
    return [message.type, *(i << _PAYLOAD_BITS | payloads[i - 1] for i in _INDICES)]


def decode(heard: Sequence[int]) -> Message | None:
    """The message in eight bytes, or None if they are not one."""
    kind, *data = heard
    bits = sum(byte % _PAYLOADS << _PAYLOAD_BITS * place for place, byte in enumerate(data))
    message = Message(kind, (bits + 2**31) % 2**32 - 2**31)
    return message if encode(message) == list(heard) else None


@cache
def _passwords(secret: int | str | None) -> tuple[list[int], list[int]]:
    """The greeting and the reply for each direction of asking: eight different bytes."""
    if secret is None:
        return [], []
    chosen = Random(secret).sample(range(_PAYLOADS, STATES), 8)
    return chosen[:4], chosen[4:]
