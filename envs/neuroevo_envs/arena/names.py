"""The arena's vocabulary. Files spell these names in lower case."""

from enum import IntEnum


class Stat(IntEnum):
    STRENGTH = 0
    DEXTERITY = 1
    CONSTITUTION = 2
    EFFICIENCY = 3
    RECOVERY = 4
    CHARISMA = 5
    MUTATION = 6
    WISDOM = 7


class Percept(IntEnum):
    """What an entity can notice. Each is a bit of the observation."""

    ALWAYS = 0
    RESTED = 1
    MOVE_DENIED = 2
    ATE = 3
    ENTITY_GONE = 4
    HURT = 5
    PUSHED = 6
    LOW_ENERGY = 7
    FOOD_APPEARED = 8
    OBSTACLE_APPEARED = 9
    ENTITY_APPEARED = 10
    FOOD_GONE = 11
    OBSTACLE_GONE = 12
    RED_TURNED_ON = 13
    BLUE_TURNED_ON = 14
    YELLOW_TURNED_ON = 15
    RED_TURNED_OFF = 16
    BLUE_TURNED_OFF = 17
    YELLOW_TURNED_OFF = 18
    CHANCE = 19
    WALL_IN_FRONT = 20
    WALL_LEFT = 21
    WALL_RIGHT = 22
    WALL_BEHIND = 23
    HAZARD_IN_FRONT = 24
    HAZARD_LEFT = 25
    HAZARD_RIGHT = 26
    HAZARD_BEHIND = 27
    FOOD_IN_FRONT = 28
    FOOD_LEFT = 29
    FOOD_RIGHT = 30
    FOOD_BEHIND = 31
    ENTITY_IN_FRONT = 32
    ENTITY_LEFT = 33
    ENTITY_RIGHT = 34
    ENTITY_BEHIND = 35
    ALL_CLEAR = 36
    WALL_ADJACENT = 37
    HAZARD_ADJACENT = 38
    FOOD_ADJACENT = 39
    ENTITY_ADJACENT = 40
    POISON_IN_FRONT = 41
    WHOLESOME_IN_FRONT = 42


class Action(IntEnum):
    """The standard actions. Those before REPEAT are concrete."""

    NOTHING = 0
    TURN_LEFT = 1
    TURN_RIGHT = 2
    TURN_AROUND = 3
    FACE_FOOD = 4
    FACE_WALL = 5
    FACE_HAZARD = 6
    FACE_ENTITY = 7
    REST = 8
    SET_RED = 9
    CLEAR_RED = 10
    SET_BLUE = 11
    CLEAR_BLUE = 12
    SET_YELLOW = 13
    CLEAR_YELLOW = 14
    REPEAT = 15
    RANDOM = 16


class Move(IntEnum):
    """The move actions, relative to the facing. Those before REPEAT are concrete."""

    FORWARD = 0
    BACKWARD = 1
    SIDESTEP_RIGHT = 2
    SIDESTEP_LEFT = 3
    STAY = 4
    REPEAT = 5
    RANDOM = 6


class Facing(IntEnum):
    """Clockwise, so that a turn to the right adds 1."""

    UP = 0
    RIGHT = 1
    DOWN = 2
    LEFT = 3


def spelled(kind: type[IntEnum]) -> tuple[str, ...]:
    return tuple(member.name.lower() for member in kind)


STATS, PERCEPTS, ACTIONS, MOVES, FACINGS = map(spelled, (Stat, Percept, Action, Move, Facing))
STAT_COUNT, PERCEPT_COUNT, ACTION_COUNT, MOVE_COUNT = map(len, (STATS, PERCEPTS, ACTIONS, MOVES))
