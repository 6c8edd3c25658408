"""What the rules' bytecode shows without running them, and what numba's refusals mean."""

import builtins
import dis
import inspect
import random
import re
from collections.abc import Callable, Container, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np

from neuroevo_envs.checking.faults import Fault, Harm, Place
from neuroevo_envs.compiled import shared
from neuroevo_envs.compiled.digest import nested_codes
from neuroevo_envs.compiled.kernels import is_compiled
from neuroevo_envs.core.errors import suggest
from neuroevo_envs.game import Game

_NOT_RULES = ("neuroevo_envs.compiled.", "numba.", "numpy.")
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_BUILDS = {"BUILD_LIST": list, "BUILD_MAP": dict, "BUILD_CONST_KEY_MAP": dict, "BUILD_SET": set}
_IN_THE_STATE = "an array in state_fields, such as np.dtype((np.int64, (64,)))"
_INSTEAD_OF: dict[type, str] = {
    list: f"Use a tuple for what never changes, and for the rest {_IN_THE_STATE}.",
    dict: f"Use a tuple that a number indexes, or {_IN_THE_STATE}.",
    set: f"Use a tuple for what never changes, and for the rest flags in {_IN_THE_STATE}.",
}
_FRAME = re.compile(r'File "(.+?)", line (\d+)| at (.+?) \((\d+)\)')
_PREAMBLE = "Failed in nopython mode"
_LONGEST_CAUSE = 200


class Source:
    """The user's functions that some rules can reach."""

    def __init__(self, roots: Iterable[Callable[..., Any]]) -> None:
        self.functions: list[FunctionType] = []
        self._uses: list[tuple[Place, str, Any]] = []
        self._unmarked: list[FunctionType] = []
        for root in roots:
            self._visit(root)

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls([*game.rules(), *filter(None, [game.action_mask()])])

    @property
    def compiled(self) -> list[FunctionType]:
        return [each for each in self.functions if each not in self._unmarked]

    def chance(self) -> list[Fault]:
        """Each line that draws from a generator that the episode's seed does not govern."""
        drawn = {place: name for place, name, value in self._uses if _is_generator(value)}
        remedy = (
            "Draw with stream.uniform(state) or stream.below(state, n), from "
            "neuroevo_envs.compiled."
        )
        cause = "{} does not follow the episode's seed, so no game can be played again"
        return [Fault(Harm.BREAKS, at, cause.format(name), remedy) for at, name in drawn.items()]

    def refusal(self, error: Exception, fields: list[str]) -> list[Fault]:
        """Why numba could not compile them. `fields` are the names that a state has."""
        if isinstance(error, KeyError) and (unknown := self._unknown(error.args[0], fields)):
            return unknown
        return self._plain(str(error)) or self._containers() or [self._explained(error)]

    def unread(self, arrays: Container[str]) -> list[Fault]:
        """Each line that takes the handle of one of these shared arrays for the array itself."""
        reading = {place for place, _, value in self._uses if value is shared.read}
        named = {
            place: each.argval
            for place, each in self._instructions()
            if each.opname == "LOAD_ATTR" and each.argval in arrays and place not in reading
        }
        cause, remedy = (
            "state.{} is only the handle of a shared array",
            "Use shared.read(state.{}).",
        )
        return [
            Fault(Harm.BREAKS, at, cause.format(n), remedy.format(n)) for at, n in named.items()
        ]

    def silent_exits(self) -> list[Fault]:
        """Where a function that returns a value on other paths can end without one."""
        return [
            missing_return(exits[-1])
            for function in self.functions
            for exits, returns_a_value in [returns_of(function)]
            if exits and returns_a_value
        ]

    def place_in(self, frames: Iterable[tuple[str, int]]) -> Place | None:
        """The first of some (file, line) that lies in these functions."""
        codes = [code for each in self.functions for code in nested_codes(each.__code__)]
        return next(
            (
                Place(code, line)
                for file, line in frames
                for code in codes
                if code.co_filename.endswith(file.lstrip("./"))
                and any(line == each for *_, each in code.co_lines())
            ),
            None,
        )

    def _visit(self, given: Any) -> None:
        function = getattr(given, "py_func", given)
        if not isinstance(function, FunctionType) or function in self.functions:
            return
        if f"{function.__module__}.".startswith(_NOT_RULES):
            return
        self.functions.append(function)
        if given is function and not is_compiled(function):
            self._unmarked.append(function)
        for use in _names_in(function):
            self._uses.append(use)
            if not _is_generator(use[2]):
                self._visit(use[2])

    def _instructions(self) -> Iterator[tuple[Place, dis.Instruction]]:
        for function in self.functions:
            for code in nested_codes(function.__code__):
                yield from ((_place(each, code), each) for each in dis.get_instructions(code))

    def _unknown(self, name: str, fields: list[str]) -> list[Fault]:
        remedy = f"{suggest(name, fields)} A new one goes in state_fields, or in results."
        places = [place for place, each in self._instructions() if each.argval == name]
        return [
            Fault(Harm.BREAKS, at, f"the state has no field {name!r}", remedy) for at in places[:1]
        ]

    def _plain(self, message: str) -> list[Fault]:
        """Functions that are not marked, though numba may know one from an `overload`."""
        called = {
            value: (at, name)
            for at, name, value in self._uses[::-1]
            if isinstance(value, FunctionType)
        }
        return [
            Fault(
                Harm.BREAKS, place, f"{name} is plain Python", "Mark it @compiled, if it is yours."
            )
            for each in self._unmarked
            for place, name in [called.get(each, (Place.of(each), each.__name__))]
            if "Untyped global name" in message and (each not in called or f"'{name}'" in message)
        ]

    def _containers(self) -> list[Fault]:
        found = {
            place: (f"this makes a {kind.__name__}", kind)
            for place, each in self._instructions()
            if place.code.co_name[0] != "<"  # a comprehension is named where it stands
            if (kind := _BUILDS.get(each.opname) or _comprehended(each.argval))
        }
        for place, name, value in self._uses:
            for kind in _INSTEAD_OF:
                if isinstance(value, kind):
                    found[place] = f"{name} is a {kind.__name__}", kind
                elif value is kind or (value is sorted and kind is list):
                    found[place] = f"{name}() makes a {kind.__name__}", kind
        return [
            Fault(Harm.BREAKS, place, f"{what}, which compiled rules cannot use", _INSTEAD_OF[kind])
            for place, (what, kind) in found.items()
        ]

    def _explained(self, error: Exception) -> Fault:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        frames = ((a or c, int(b or d)) for a, b, c, d in _FRAME.findall(text))
        place = self.place_in(frames) or Place.of(self.functions[0])
        return Fault(Harm.BREAKS, place, *_in_plain_words(text))


def _in_plain_words(message: str) -> tuple[str, str]:
    """The cause and the remedy in one of numba's messages."""
    if "NRT" in message or "returning of array" in message:
        remedy = f"Work an item at a time, in {_IN_THE_STATE}."
        return "this makes a new array, which compiled rules cannot do", remedy
    # It tells of each call on the way in. The last that it tells of is the cause.
    lines = [line.strip() for line in message.rpartition(_PREAMBLE)[2].splitlines()[1:]]
    calls = [line.removeprefix(">>> ") for line in lines if line.startswith(">>> ")]
    reason = f"there is no {calls[0]}" if calls else next(filter(None, lines), message.strip())
    if "readonly array" in reason and re.search("setitem|Cannot modify", reason):
        return "this writes to a read-only array", f"Keep what changes in {_IN_THE_STATE}."
    reason = re.sub(r"Record\(.*;(True|False)\)", "state", reason)[:_LONGEST_CAUSE].rstrip(".:")
    remedy = "Rules may use numbers, tuples, the state's arrays, math and @compiled functions."
    if re.search(r"\bnone\b", reason):
        remedy = "A value here is None: a function that this line calls may lack its return."
    elif re.search(r"[gs]etitem\(.*float", reason):
        remedy = "An index must be a whole number: divide with //, or use int()."
    return f"numba cannot compile this ({reason})", remedy


def missing_return(place: Place) -> Fault:
    cause = f"{place.code.co_name} can end here without returning a value"
    return Fault(
        Harm.BREAKS, place, cause, "End every path with a return. A step returns its reward."
    )


def returns_of(function: Callable[..., Any]) -> tuple[list[Place], bool]:
    """Where it returns None, and whether it returns anything else."""
    code = getattr(function, "py_func", function).__code__
    exits, returns_a_value, before = [], False, None
    for each in dis.get_instructions(code):
        if each.opname in ("RETURN_VALUE", "RETURN_CONST"):
            given = each if each.opname == "RETURN_CONST" else before
            if given and "CONST" in given.opname and given.argval is None:
                exits.append(_place(each, code))
            else:
                returns_a_value = True
        before = each
    return exits, returns_a_value


def _names_in(function: FunctionType) -> Iterator[tuple[Place, str, Any]]:
    """Each name from outside the function, with its dots through any modules, and its value."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    outside = vars(builtins) | function.__globals__
    captured = {name: cell.cell_contents for name, cell in cells}
    for code in nested_codes(function.__code__):
        use: tuple[Place, str, Any] | None = None
        for each in dis.get_instructions(code):
            if use and each.opname in ("LOAD_ATTR", "LOAD_METHOD") and _has_members(use[2]):
                use = use[0], f"{use[1]}.{each.argval}", getattr(use[2], each.argval, None)
                continue
            if use:
                yield use
            scope = {"LOAD_GLOBAL": outside, "LOAD_DEREF": captured}.get(each.opname, {})
            is_known = isinstance(each.argval, str) and each.argval in scope
            place = _place(each, code)
            use = (place, each.argval, scope[each.argval]) if is_known else None


def _has_members(value: Any) -> bool:
    return isinstance(value, (ModuleType, *_GENERATORS))


def _is_generator(value: Any) -> bool:
    home = getattr(value, "__module__", None) or "" if callable(value) else ""
    is_bound = inspect.isroutine(value) and isinstance(getattr(value, "__self__", 0), _GENERATORS)
    return is_bound or isinstance(value, _GENERATORS) or home.startswith("numpy.random")


def _comprehended(value: Any) -> type | None:
    kinds = {"<listcomp>": list, "<dictcomp>": dict, "<setcomp>": set}
    return kinds.get(value.co_name) if isinstance(value, CodeType) else None


def _place(instruction: dis.Instruction, code: CodeType) -> Place:
    line = instruction.positions and instruction.positions.lineno
    return Place(code, line or code.co_firstlineno)
