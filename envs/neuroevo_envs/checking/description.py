"""Faults in what a `Game` says of itself, and in its pictures."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from neuroevo_envs.checking.faults import Fault, Harm, Place
from neuroevo_envs.compiled import shared
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import blaming, describe
from neuroevo_envs.core.observations import packed_shape
from neuroevo_envs.game import SEAT_FIELDS, Game, Rules, State

_RESERVED = ("random", "status", "info")
MAX_SEATS = 32


def unplayable(game: Game) -> Iterator[Fault]:
    """What must be right before the rules can be tried."""
    if type(game.seats) is not int or not 1 + game.takes_turns <= game.seats <= MAX_SEATS:
        cause = f"{type(game).__name__}.seats is {game.seats!r}"
        remedy = f"Give a whole number from {1 + game.takes_turns} to {MAX_SEATS}."
        yield Fault(Harm.BREAKS, None, cause, remedy)
        return
    fields, place = game.state_fields(), Place.of(game.state_fields)
    for name, kind in (*fields.items(), *game.results.items()):
        try:
            holds_numbers = not np.dtype(kind).hasobject and np.dtype(kind).itemsize > 0
        except (TypeError, ValueError) as error:
            holds_numbers, kind = False, f"{kind!r} ({describe(error)})"
        if not holds_numbers:
            cause = f"the field {name!r} cannot be {getattr(kind, '__name__', kind)}"
            remedy = "Use np.int64, np.float64, bool, or an array: np.dtype((np.int64, (8, 8)))."
            yield Fault(Harm.BREAKS, place, cause, remedy)
    for name in fields.keys() & {*_RESERVED, *(SEAT_FIELDS if game.seats > 1 else ())}:
        yield Fault(Harm.BREAKS, place, f"every state has a field {name!r}", "Leave it out here.")
    yield from _misshared(game, {*fields, *_RESERVED, *(SEAT_FIELDS if game.seats > 1 else ())})
    rules: object = game.rules()
    if not isinstance(rules, Rules):
        cause, remedy = f"this gives {type(rules).__name__}", "Return Rules(reset, step, observe)."
        yield Fault(Harm.BREAKS, Place.of(game.rules), cause, remedy)
    else:
        yield from _miscalled(game, rules)
    if not isinstance(space := game.action_space(), Box | Discrete | MultiBinary | MultiDiscrete):
        remedy = "Return a Discrete, MultiDiscrete, MultiBinary or Box."
        yield Fault(Harm.BREAKS, Place.of(game.action_space), f"rules cannot take {space}", remedy)


def _misshared(game: Game, fields: set[str]) -> Iterator[Fault]:
    place = Place.of(game.shared_arrays)
    with blaming(f"{type(game).__name__}.shared_arrays"):
        given: object = game.shared_arrays()
        if not isinstance(given, Mapping):
            remedy = 'Return a dict, such as {"walls": walls}.'
            yield Fault(Harm.BREAKS, place, f"this gives {type(given).__name__}", remedy)
            return
        arrays, again = shared.held(given), shared.held(game.shared_arrays())
    for name, array in arrays.items():
        if name in fields:
            yield Fault(Harm.BREAKS, place, f"the state has a field {name!r} already", "Rename it.")
        if again.get(name) is not array:
            cause = f"{name!r} differs from call to call, so no game can be played again"
            yield Fault(Harm.BREAKS, place, cause, "Give any random generator a fixed seed.")


def _miscalled(game: Game, rules: Rules) -> Iterator[Fault]:
    """Rules that do not take the arguments that they get with so many seats."""
    is_alone, actions = game.seats == 1, "action" if game.takes_turns else "actions"
    looks = ("state", "out") if is_alone else ("state", "seat", "out")
    steps = ("state", "action") if is_alone else ("state", actions, "rewards")
    for rule, names in ((rules.step, steps), (rules.observe, looks), (game.action_mask(), looks)):
        try:
            if callable(rule):
                inspect.signature(rule).bind(*names)
        except TypeError:
            seats = "one seat" if is_alone else f"{game.seats} seats"
            cause = f"in a game with {seats}, this is called with {len(names)} arguments"
            yield Fault(Harm.BREAKS, Place.of(rule), cause, f"Take ({', '.join(names)}).")


def uncounted(game: Game) -> Iterator[Fault]:
    if "steps" not in game.results:
        cause = f"{type(game).__name__}.results lacks 'steps'"
        yield Fault(Harm.STOPS_TRAINING, None, cause, "Add it as np.int64, and count it in step.")


def mislabelled(game: Game) -> Iterator[Fault]:
    name, actions = type(game).__name__, game.action_space()
    parts = math.prod(actions.shape) if actions.shape else 0
    choices = mask_size(actions) or parts
    if len(game.action_names) not in (0, choices, parts):
        cause = f"{name}.action_names has {len(game.action_names)} names for {choices} actions"
        yield Fault(Harm.MISLEADS, None, cause, "Give one for each, in order.")
    idle = game.idle_action
    if idle is not None and not (isinstance(actions, Discrete) and idle in actions):
        cause = f"{name}.idle_action is {idle!r}, which is not in {actions}"
        yield Fault(Harm.MISLEADS, None, cause, "Give the number of a Discrete action, or None.")
    names, (*_, values) = game.observation_names(), packed_shape(game.observation_space()) or (1,)
    if len(names) not in (0, values):
        cause = f"this gives {len(names)} names for {values} values"
        yield Fault(Harm.MISLEADS, Place.of(game.observation_names), cause, "Give one for each.")


def misdrawn(game: Game, states: Sequence[State]) -> Iterator[Fault]:
    """Whatever `text` or `draw` raises is reported with its own lines."""
    with blaming(f"{type(game).__name__}.text"):
        texts: list[object] = [game.text(state) for state in states]
    if not all(isinstance(text, str) for text in texts):
        yield Fault(Harm.MISLEADS, Place.of(game.text), "this gives no text", "Return a string.")
        return
    with blaming(f"{type(game).__name__}.draw"):
        sizes = {getattr(game.draw(state), "size", None) for state in states}
    if None in sizes or len(sizes) > 1:
        cause = "this gives no picture" if None in sizes else "its pictures differ in size"
        remedy = "Return a pygame surface of the same size for every state."
        yield Fault(Harm.MISLEADS, Place.of(game.draw), cause, remedy)
