"""What the builder says about each stat and percept."""

from neuroevo_envs.arena import effects
from neuroevo_envs.arena.effects import POINT, TICK
from neuroevo_envs.arena.moves import PUSH_LUCK
from neuroevo_envs.arena.names import PERCEPTS, Stat

_THINGS = {
    "wall": "a wall",
    "hazard": "a hazard",
    "food": "food of either kind",
    "entity": "an entity",
}
_SIDES = {"in_front": "in front", "left": "on its left", "right": "on its right"}
_SIDES |= {"behind": "behind it", "adjacent": "on any of its four sides"}
_NEARBY = {"food": "food", "obstacle": "a wall or hazard", "entity": "an entity"}

_MEANINGS = {
    "always": "no other rule fires",
    "rested": "it has just finished a rest",
    "move_denied": "a wall or a lost push stopped its move",
    "ate": "it has just eaten, poison or not",
    "hurt": "a hazard has just hurt it",
    "pushed": "it has just been pushed off its cell",
    "low_energy": "it has at most two activations left before a rest",
    "chance": "chance has it, one time in ten",
    "all_clear": "its four neighbouring cells are empty",
    "poison_in_front": "poisoned food is in front",
    "wholesome_in_front": "wholesome food is in front",
}
for _name, _thing in _NEARBY.items():
    _MEANINGS[f"{_name}_appeared"] = f"{_thing} is within three cells, and none was before"
    _MEANINGS[f"{_name}_gone"] = f"{_thing} was within three cells, and none is now"
for _name in ("red", "blue", "yellow"):
    _MEANINGS[f"{_name}_turned_on"] = f"its {_name} memory bit has just been set"
    _MEANINGS[f"{_name}_turned_off"] = f"its {_name} memory bit has just been cleared"
for _name, _thing in _THINGS.items():
    _MEANINGS |= {f"{_name}_{side}": f"{_thing} is {where}" for side, where in _SIDES.items()}


def meaning(percept: int) -> str:
    return f"{PERCEPTS[percept]}: when {_MEANINGS[PERCEPTS[percept]]}"


def effect(stat: Stat, value: int) -> str:
    match stat:
        case Stat.STRENGTH:
            return f"pushes with {value - PUSH_LUCK} to {value + PUSH_LUCK}"
        case Stat.DEXTERITY:
            return f"acts every {effects.wait(value) / TICK:.2f} ticks"
        case Stat.CONSTITUTION:
            return f"takes {1 - effects.damage(value) / POINT:.0%} less damage"
        case Stat.EFFICIENCY:
            return f"acts {effects.full_energy(value)} times between rests"
        case Stat.RECOVERY:
            return f"rests for {effects.rest_ticks(value)} ticks"
        case Stat.CHARISMA:
            return f"food is worth {effects.meal(value) / POINT:.1f}"
        case Stat.MUTATION:
            return f"children redraw {effects.redraw_chance(value):.1%} of rules"
        case Stat.WISDOM:
            return f"misses {effects.miss_chance(value):.0%} of percepts"
