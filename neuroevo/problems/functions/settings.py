"""The settings of a run on a function."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import BeforeValidator, ConfigDict, Field, model_validator
from torch import nn

from neuroevo import seeds
from neuroevo.algorithms.box import Array
from neuroevo.asktell.experiment import AskTellExperiment
from neuroevo.problems.functions import defaults
from neuroevo.problems.functions.caller import Caller
from neuroevo.problems.functions.modules import Modules, evolved_in
from neuroevo.problems.functions.spaces import Dicts, Space, Vectors
from neuroevo.problems.functions.stored_ranges import StoredRange
from neuroevo.protocol.experiment import MAX_GENERATIONS, Wording
from neuroevo.protocol.snapshot import Snapshot
from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import local_among, marked, name_for, unmarked
from neuroevo_envs.core.errors import InputError, blaming, choose, shown

Name = Annotated[str | None, BeforeValidator(name_for)]
"""`module:name` of some code. In Python, it may be the thing itself."""
Numbers = (
    Annotated[float, Field(allow_inf_nan=True)] | list[Annotated[float, Field(allow_inf_nan=True)]]
)

_CODE = ("function", "constraints", "descriptors", "module", "data", "validation", "objects")
_TO_OPEN = ("module", "objects")
_MAX_GENES = 2**27

_imported_to_open: dict[str, Any] = {}
"""By name, the modules and options that this process has been trusted to import."""


class FunctionSettings(AskTellExperiment):
    """A function with no env. `minimize` and `maximize` write such an experiment.

    Give one of `initial`, `ranges` and `module`. Code is named as `module:name`.

    Attributes:
        function: The function to search.
        goal: Whether lower or higher values are better.
        evaluations: The most points to score.
        generations: The run also ends after this many generations.
        initial: The numbers to start from, or one number that fills `shape`.
        shape: The shape of the array that the function gets.
        dtype: The type of that array.
        tensor: Give the function a torch tensor, in place of a NumPy array.
        bounds: `[low, high]`, as two numbers or two lists.
        batched: The functions take a whole population, and return a row for each point.
        ranges: A `[[ranges]]` table for each named range. It has a `name`, a `type` (`float`, `int`
            or `choice`), and either `low`, `high` and `log`, or `options`.
        objects: Set by `minimize`: the code that gives those options which no file can hold.
        module: A torch module whose weights are searched, or a function that makes one.
        data: Batches for that module, or a function that makes them.
        validation: Batches on which the best module is chosen, or a function that makes them.
        constraints: A function whose values must all be at most 0.
        descriptors: A function whose values place a point in an archive.
        objectives: How many values the function returns.
        descriptor_count: How many descriptors there are.
        noisy: The same point may give different values.
    """

    model_config = ConfigDict(ser_json_inf_nan="constants")

    function: Annotated[str, BeforeValidator(name_for)]
    goal: Literal["minimize", "maximize"] = "minimize"
    evaluations: Annotated[int, Field(ge=1, lt=2**53)] | None = None
    generations: int = Field(MAX_GENERATIONS, ge=1, le=MAX_GENERATIONS)
    champion_every: int = Field(1000, ge=1)
    milestones: bool = False
    pictures: bool = False

    initial: float | list[float] | None = None
    shape: list[Annotated[int, Field(ge=1)]] | None = None
    dtype: Literal["float64", "float32", "float16", "bfloat16"] = "float64"
    tensor: bool = False
    bounds: tuple[Numbers, Numbers] | None = None
    batched: bool = False
    ranges: tuple[StoredRange, ...] = ()
    objects: Name = None
    module: Name = None
    data: Name = None
    validation: Name = None

    constraints: Name = None
    descriptors: Name = None
    objectives: int = Field(1, ge=1, le=1000)
    descriptor_count: int = Field(0, ge=0, le=16)
    noisy: bool = False

    stageable: ClassVar[tuple[str, ...]] = ("algorithm",)
    wording: ClassVar[Wording] = Wording("evaluations", "evaluations", "best", "value", False)
    has_brief_generations: ClassVar[bool] = True

    @property
    def code(self) -> tuple[str, ...]:
        return *filter(None, (getattr(self, key) for key in _CODE)), *self.algorithm.code

    @property
    def can_draw(self) -> bool:
        return False

    @property
    def sign(self) -> int:
        return 1 if self.goal == "maximize" else -1

    @cached_property
    def first_calls(self) -> list[tuple[Array, int]]:
        """From `minimize`, which calls the start: its row, and the fingerprint before that."""
        return []

    def is_on_target(self, best: Snapshot) -> bool:
        return super().is_on_target(best) and not (self.constraints and best["row"][-1] > 0)

    def import_code(self, *, only_to_open: bool = False) -> None:
        for key in _TO_OPEN if only_to_open else _CODE:
            self._import(key)

    def made(self, key: str) -> Any:
        """What a setting names, or what it returns if that is a function."""
        return self._made(key, self._import(key))

    def can_open(self, key: str) -> bool:
        """Whether what it names is at hand, with nothing to import."""
        return (name := getattr(self, key)) in marked or name in _imported_to_open

    def new_caller(self, *, is_counted: bool = True) -> Caller:
        function = self._function("function")
        descriptors = self._function("descriptors") if self.descriptors else None
        constraints = self._function("constraints") if self.constraints else None
        if not is_counted:
            return Caller(function, descriptors, constraints, None, None)
        described = self.descriptor_count if descriptors else 0
        values = self.objectives + self.descriptor_count - described
        return Caller(function, descriptors, constraints, values, described)

    def new_space(self, device: str = "cpu") -> Space:
        """It imports nothing, so `import_code` comes first. Without it, an object is its label."""
        if self.module:
            return Modules(self._at_hand("module"), self.bounds, device)
        if self.ranges:
            given = self._at_hand("objects") if self.can_open("objects") else {}
            return Dicts({each.name: each.range(given) for each in self.ranges})
        flat = np.array(self.initial, np.float64).reshape(-1)
        shape = [len(flat)] if self.shape is None else self.shape
        start = np.broadcast_to(flat, math.prod(shape)).reshape(shape)
        return Vectors(start, self.bounds, self.dtype, device if self.tensor else None)

    def _import(self, key: str) -> Any:
        if not (name := getattr(self, key)):
            return None
        try:
            code = import_named(name)
        except InputError:
            if not local_among({key: name}):
                raise
            raise InputError(
                f"this run's {key} was given in Python, and cannot be imported by name. Repeat the "
                f"call of {self.goal}(), with the same out and resume_if_exists=True"
            ) from None
        if key in _TO_OPEN and name not in marked:
            _imported_to_open[name] = code
        return code

    def _function(self, key: str) -> Callable[..., Any]:
        if not callable(code := self._import(key)):
            raise InputError(f"{key} should be a function, not {shown(code)}")
        function: Callable[..., Any] = code
        return function

    def _at_hand(self, key: str) -> Any:
        if not self.can_open(key):
            raise InputError(
                "a checkpoint holds a module's weights, and not its code. Give one like it, as in "
                "load(path, set={'module': module}), or if the run names it, add trust=True"
            )
        name = getattr(self, key)
        made = self._made(key, marked[name] if name in marked else _imported_to_open[name])
        if key == "module" and not isinstance(made, nn.Module):
            raise InputError(f"{unmarked(name)} should give a torch.nn.Module, not {shown(made)}")
        return made

    def _made(self, key: str, source: Any) -> Any:
        if isinstance(source, nn.Module) or not callable(source):
            return source
        with blaming(unmarked(getattr(self, key))), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seeds.derive(self.seed, key))
            return source()

    @model_validator(mode="before")
    @classmethod
    def _add_defaults(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        table = {choose(key, cls.model_fields, "key"): value for key, value in table.items()}
        is_stored = all(k in table for k, v in cls.model_fields.items() if v.default is not None)
        return defaults.added_to(table, _weights_in(table.get("module"), may_import=not is_stored))

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if (self.initial is not None) + bool(self.ranges) + bool(self.module) != 1:
            raise InputError("give one thing to search over: initial, ranges or module")
        if self.max_env_steps:
            raise InputError("a function has no env: set evaluations in place of max_env_steps")
        needs = {
            "batched": ("an array or a tensor to start from", self.initial is not None),
            "bounds": ("a start or a module, since ranges have their own", not self.ranges),
            "data": ("a torch module to search over", self.module),
            "validation": ("data", self.data),
            "descriptors": ("descriptor_count", self.descriptor_count),
        }
        for key, (needed, is_there) in needs.items():
            if getattr(self, key) and not is_there:
                raise InputError(f"{key} needs {needed}")
        if len({each.name for each in self.ranges}) < len(self.ranges):
            raise InputError("two ranges have the same name")
        if self.initial is not None:
            self._check_vector()
        self._check_algorithm()
        return self

    def _check_vector(self) -> None:
        given = len(self.initial) if isinstance(self.initial, list) else 1
        genes = given if self.shape is None else math.prod(self.shape)
        if given not in (1, genes) or not 0 < genes <= _MAX_GENES:
            raise InputError(
                f"the start should be from 1 to {_MAX_GENES:,} numbers that fill its shape, not "
                f"{given:,} for the shape {self.shape or [given]}"
            )
        if self.dtype == "bfloat16" and not self.tensor:
            raise InputError("NumPy has no bfloat16: set tensor = true")
        self.new_space()

    def _check_algorithm(self) -> None:
        algorithm, kind = self.algorithm, unmarked(self.algorithm.kind)
        if algorithm.layout_class:
            raise InputError(f"{kind} evolves networks of its own, and cannot search this")
        if algorithm.takes_objectives != (self.objectives > 1):
            wanted = "two or more values" if algorithm.takes_objectives else "one value"
            raise InputError(
                f"{kind} needs {wanted} from the function, but objectives is {self.objectives}. "
                "Leave algorithm.kind out for one that suits"
            )
        is_fixed = not algorithm.takes_any_descriptors
        if is_fixed and algorithm.descriptor_count != self.descriptor_count:
            raise InputError(
                f"{kind} is set to take {algorithm.descriptor_count} descriptors, but there are "
                f"{self.descriptor_count}. An archive's algorithm.cells has an item for each"
            )
        algorithm.check_objectives(self.objectives)


def _weights_in(source: Any, *, may_import: bool) -> int | None:
    """How many a table's `module` has to evolve, if that can be told."""
    if source is None:
        return None
    with suppress(Exception), torch.random.fork_rng(devices=[]):  # the run reports any fault
        source = marked.get(source, source)
        if may_import and not isinstance(source, nn.Module):
            source = import_named(source) if isinstance(source, str) else source
            source = source if isinstance(source, nn.Module) else source()
        return sum(each.numel() for each in evolved_in(source).values())
    return None
