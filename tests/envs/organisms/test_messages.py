import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.organisms import Message, Messenger
from neuroevo_envs.organisms.match import Match
from neuroevo_envs.organisms.messages import decode, encode
from neuroevo_envs.organisms.player import Referee
from neuroevo_envs.organisms.settings import World
from neuroevo_envs.organisms.state import Controls
from neuroevo_envs.organisms.surveyor import Surveyor

values = st.integers(-(2**31), 2**31 - 1)
directions = st.integers(0, 3)
secrets = st.integers() | st.text(max_size=5)


class Talker:
    def __init__(self, secret, message=None):
        self.messenger, self.message = Messenger(secret), message
        self.shown, self.said, self.heard = 0, [], []

    def turn(self, neighbours):
        messenger = self.messenger
        caller = None if messenger.is_busy else messenger.caller(neighbours)
        if self.message and caller is not None:
            messenger.answer(caller, self.message)
        self.shown = messenger.step(neighbours)
        self.said.append(self.shown)
        self.heard += [messenger.received] if messenger.received else []


class Copycat:
    def __init__(self, looks):
        self.shown, self.looks = 0, list(looks)

    def turn(self, neighbours):
        self.shown = max(neighbours[self.looks.pop(0)], 0)


def converse(line, direction, order, rounds=14):
    """Organisms that stand in a line, each in `direction` from the one before."""
    for _ in range(rounds):
        for index in order:
            neighbours = [-1] * 4
            if index + 1 < len(line):
                neighbours[direction] = line[index + 1].shown
            if index:
                neighbours[direction ^ 2] = line[index - 1].shown
            line[index].turn(neighbours)


@given(values, st.integers(1, 27), directions, st.none() | secrets, st.permutations([0, 1]))
@example(-(2**31), 1, 0, None, [0, 1])
@example(2**31 - 1, 27, 3, 0, [1, 0])
def test_any_32_bit_value_arrives_whole(value, kind, direction, secret, order):
    asker, answerer = Talker(secret), Talker(secret, Message(kind, value))
    asker.messenger.ask(direction)
    converse([asker, answerer], direction, order)
    assert asker.heard == [(kind, value)]
    assert not asker.messenger.is_busy
    assert not answerer.messenger.is_busy
    answer = [byte for byte in answerer.said if byte][-8:]
    assert [byte >> 5 for byte in answer] == list(range(8))


@given(secrets, directions, st.permutations([0, 1]))
def test_a_copycat_fails_the_handshake(secret, direction, order):
    asker = Talker(secret, Message(1, 5))
    asker.messenger.ask(direction)
    converse([asker, Copycat([direction ^ 2] * 14)], direction, order)
    assert asker.heard == []
    assert len([byte for byte in asker.said if byte]) == 1  # the greeting, and no request


@given(
    secrets, st.permutations([0, 1, 2]), st.lists(st.sampled_from([1, 3]), min_size=14, max_size=14)
)
def test_a_copycat_cannot_relay_a_handshake_between_two_of_the_species(secret, order, looks):
    asker, answerer = Talker(secret), Talker(secret, Message(1, 5))
    asker.messenger.ask(1)
    converse([asker, Copycat(looks), answerer], 1, order)
    assert asker.heard == []
    assert 1 not in answerer.said  # the type byte


def test_another_species_gets_no_answer():
    asker, answerer = Talker("ours"), Talker("theirs", Message(1, 5))
    asker.messenger.ask(0)
    converse([asker, answerer], 0, [0, 1])
    assert (asker.heard, any(answerer.said)) == ([], False)


def test_a_partner_that_leaves_ends_the_conversation():
    asker, answerer = Talker(None), Talker(None, Message(1, 5))
    asker.messenger.ask(2)
    converse([asker, answerer], 2, [0, 1], rounds=4)
    assert asker.messenger.is_busy
    converse([asker], 2, [0], rounds=1)
    assert (asker.heard, asker.messenger.is_busy) == ([], False)


@given(values, st.integers(1, 7), st.integers(0, 7))
def test_a_flipped_bit_is_noticed(value, index, bit):
    heard = encode(Message(3, value))
    heard[index] ^= 1 << bit
    assert decode(heard) is None


@pytest.mark.parametrize("message", [(0, 1), (28, 1), (1, 2**31), (1, 0.5)])
def test_a_message_out_of_range_is_refused(message):
    with pytest.raises(InputError, match="is a whole number from"):
        Messenger().answer(0, Message(*message))


@pytest.mark.parametrize("size", [(6, 9), (7, 5)])
def test_surveyors_learn_the_size_of_the_board(size):
    match = Match(World(rows=size[0], cols=size[1], rounds=1200), [Controls(), "idle"], 0)
    referee = Referee(match, {0: ("surveyor", Surveyor)}, 0)
    referee.run(1200)
    beliefs = [organism.size for organism in referee.organisms.values()]
    assert all(rows % size[0] == cols % size[1] == 0 for rows, cols in beliefs)  # none is misled
    assert beliefs.count(size) > len(beliefs) / 2 > 5  # the young have yet to ask
