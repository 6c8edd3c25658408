"""surveyor: a Python player that learns the size of the torus by talking.

Each counts its steps from the founder's cell. When two that have come different ways round the
torus meet, their counts disagree by a multiple of its size. The greatest common divisor of all
such errors is the size, and is passed on.
"""

from math import gcd

from neuroevo_envs.organisms.messages import Message, Messenger
from neuroevo_envs.organisms.moves import EMPTY, FOUNDER_KEY, offset
from neuroevo_envs.organisms.player import Action, Player, Senses, divide, move, stay

_SECRET = "surveyor"
_PLACE, _SIZE = 1, 2
_FARTHEST = 2**14 - 1  # steps from the founder, so that a pair fits a key
_ASKING_CHANCE, _WALKING_CHANCE = 0.1, 0.02


class Surveyor(Player):
    def born(self, key: int) -> None:
        self.place = (0, 0) if key == FOUNDER_KEY else _unpack(key)
        self.size = (0, 0)
        """The rows and columns, or multiples of them. 0 is unknown."""
        self.messenger = Messenger(_SECRET)

    def act(self, senses: Senses) -> Action:
        messenger = self.messenger
        if not messenger.is_busy:
            self._start_talking(senses)
        self.state = messenger.step(senses.neighbours)
        if messenger.received:
            self._learn(messenger.received, messenger.direction)
        return stay() if messenger.is_busy else self._forage(senses)

    def _start_talking(self, senses: Senses) -> None:
        direction = self.random.randrange(4)
        if (caller := self.messenger.caller(senses.neighbours)) is not None:
            kind, pair = self.random.choice([(_PLACE, self.place), (_SIZE, self.size)])
            self.messenger.answer(caller, Message(kind, _pack(pair)))
        elif senses.neighbours[direction] != EMPTY and self.random.random() < _ASKING_CHANCE:
            self.messenger.ask(direction)

    def _learn(self, message: Message, direction: int) -> None:
        rows, cols = _unpack(message.value)
        if message.type == _PLACE:
            row, col = self._beside(direction)
            rows, cols = rows - row, cols - col
        if max(abs(rows), abs(cols)) <= _FARTHEST:
            self.size = gcd(self.size[0], rows), gcd(self.size[1], cols)

    def _forage(self, senses: Senses) -> Action:
        ways = [way for way in senses.free if max(map(abs, self._beside(way))) <= _FARTHEST]
        if not ways or senses.energy <= senses.move_cost + 1:
            return stay()
        if senses.energy > 0.8 * senses.max_energy and len(ways) >= 3:
            direction = self.random.choice(ways)
            return divide(direction, _pack(self._beside(direction)))
        fed = [way for way in ways if senses.food_beside[way]]
        if senses.food or not (fed or self.random.random() < _WALKING_CHANCE):
            return stay()
        direction = self.random.choice(fed or ways)
        self.place = self._beside(direction)
        return move(direction)

    def _beside(self, direction: int) -> tuple[int, int]:
        down, right = offset(direction)
        return self.place[0] + down, self.place[1] + right


def _pack(pair: tuple[int, int]) -> int:
    return (pair[0] + _FARTHEST) << 15 | (pair[1] + _FARTHEST)


def _unpack(number: int) -> tuple[int, int]:
    return (number >> 15) - _FARTHEST, number % 2**15 - _FARTHEST
