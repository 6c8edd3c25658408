"""An entity as people read and write it: a TOML file, with everything by name."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import tomli_w
from pydantic import BeforeValidator, Field, field_validator, model_validator

from neuroevo_envs.arena.effects import MAX_STAT, MIN_STAT, STAT_TOTAL
from neuroevo_envs.arena.names import ACTIONS, MOVES, PERCEPTS, STAT_COUNT, STATS, Percept
from neuroevo_envs.arena.records import GENES, LEFT_OUT, MAX_PRIORITY, Genes
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.core.settings import Settings, read_toml

MAX_NAME_LENGTH = 80
ALWAYS = PERCEPTS[Percept.ALWAYS]

_EVEN = STAT_TOTAL // STAT_COUNT
StatValue = Annotated[int, Field(ge=MIN_STAT, le=MAX_STAT)]


def _named(given: object, names: Sequence[str], what: str) -> str:
    """The name that `given` spells, with spaces or hyphens for underscores if it likes."""
    spelling = re.sub(r"[\s-]+", "_", given.strip()) if isinstance(given, str) else given
    return choose(spelling, names, what)


class Stats(Settings):
    """Given by name, where any that is left out is 50, or as all eight in this order."""

    strength: StatValue = _EVEN
    dexterity: StatValue = _EVEN
    constitution: StatValue = _EVEN
    efficiency: StatValue = _EVEN
    recovery: StatValue = _EVEN
    charisma: StatValue = _EVEN
    mutation: StatValue = _EVEN
    wisdom: StatValue = _EVEN

    def values(self) -> list[int]:
        return [getattr(self, name) for name in STATS]

    @model_validator(mode="wrap")
    @classmethod
    def _check(cls, given: Any, validate: Any) -> Any:
        if isinstance(given, list | tuple | np.ndarray):
            if len(given) != STAT_COUNT:
                raise InputError(f"there are {STAT_COUNT}, not {len(given)}: {', '.join(STATS)}")
            given = dict(zip(STATS, given, strict=True))
        stats = validate(given)
        if (total := sum(stats.values())) != STAT_TOTAL:
            unset = [name for name in STATS if name not in stats.model_fields_set]
            note = f", counting {_EVEN} for {', '.join(unset)}" if unset else ""
            raise InputError(f"should sum to {STAT_TOTAL}, not {total}{note}")
        return stats


class Rule(Settings):
    """What an entity does when a percept fires."""

    priority: int | None = None
    """From 1 to 100. The rule for `always` has none."""
    action: Annotated[str, BeforeValidator(lambda name: _named(name, ACTIONS, "action"))] = (
        "nothing"
    )
    move: Annotated[str, BeforeValidator(lambda name: _named(name, MOVES, "move"))] = "stay"


class Entity(Settings):
    name: str = Field("", max_length=MAX_NAME_LENGTH)
    stats: Stats = Stats()
    rules: dict[str, Rule]
    """By percept. One that is left out never fires."""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"there is no entity file at {path}")
        table = read_toml(file)
        try:
            return cls.parse(table)
        except InputError as error:
            raise InputError(f"{path} is not a valid entity: {error}") from None

    def toml(self) -> str:
        """The text of its file, with a line for each rule, highest priority first."""
        heading = ({"name": self.name} if self.name else {}) | {"stats": self.stats.model_dump()}
        lines = [tomli_w.dumps(heading), "[rules]"]
        for percept, rule in sorted(self.rules.items(), key=lambda item: -(item[1].priority or 0)):
            priority = f"priority = {rule.priority}, " if rule.priority else ""
            actions = f'action = "{rule.action}", move = "{rule.move}"'
            lines.append(f"{percept} = {{ {priority}{actions} }}")
        return "\n".join([*lines, ""])

    @classmethod
    def from_genes(cls, genes: Genes, name: str = "") -> Self:
        columns = (genes[field].tolist() for field in ("priorities", "actions", "moves"))
        rules = {
            percept: {"priority": priority or None, "action": ACTIONS[action], "move": MOVES[move]}
            for percept, priority, action, move in zip(PERCEPTS, *columns, strict=True)
            if priority != LEFT_OUT or percept == ALWAYS
        }
        return cls.parse({"name": name, "stats": genes["stats"].tolist(), "rules": rules})

    def genes(self) -> Genes:
        genes = np.zeros(1, GENES)[0]
        rules = [self.rules.get(percept, Rule()) for percept in PERCEPTS]
        genes["stats"] = self.stats.values()
        genes["priorities"] = [rule.priority or LEFT_OUT for rule in rules]
        genes["actions"] = [ACTIONS.index(rule.action) for rule in rules]
        genes["moves"] = [MOVES.index(rule.move) for rule in rules]
        return genes

    @field_validator("rules", mode="before")
    @classmethod
    def _name_percepts(cls, rules: Any) -> Any:
        if not isinstance(rules, Mapping):
            return rules
        named: dict[str, Any] = {}
        for given, rule in rules.items():
            if (percept := _named(given, PERCEPTS, "percept")) in named:
                raise InputError(f"{percept!r} is given twice")
            named[percept] = rule
        return named

    @model_validator(mode="after")
    def _check_priorities(self) -> Self:
        for percept, rule in self.rules.items():
            key = f"rules.{percept}.priority"
            if percept == ALWAYS:
                if rule.priority:
                    raise InputError(f"{key}: should be 0 or left out, not {rule.priority}")
            elif rule.priority is None:
                raise InputError(f"{key}: is missing")
            elif not 1 <= rule.priority <= MAX_PRIORITY:
                raise InputError(f"{key}: should be from 1 to {MAX_PRIORITY}, not {rule.priority}")
        return self


def _read_if_path(given: Any) -> Any:
    return Entity.read(given) if isinstance(given, str | os.PathLike) else given


EntityOrFile = Annotated[Entity, BeforeValidator(_read_if_path)]
"""A setting that reads a file at once, so that a config or checkpoint needs it no more."""
