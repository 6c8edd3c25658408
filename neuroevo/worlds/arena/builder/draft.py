"""An entity that is being edited. It is valid after every change, and knows of no window."""

from pathlib import Path
from typing import Self

import numpy as np

from neuroevo.protocol.files import write_whole
from neuroevo_envs.arena import Entity
from neuroevo_envs.arena.effects import MAX_STAT, MIN_STAT
from neuroevo_envs.arena.names import STAT_COUNT, Percept
from neuroevo_envs.arena.records import LEFT_OUT, MAX_PRIORITY
from neuroevo_envs.core.errors import InputError

SUFFIX = ".toml"
_FIRST_PRIORITY = 50
_NEW = {"rules": {"always": {"action": "nothing", "move": "forward"}}}


class Draft:
    def __init__(self, entity: Entity | None = None, path: Path | None = None) -> None:
        entity = entity or Entity.parse(_NEW)
        self.name, self.genes, self.path = entity.name, entity.genes(), path
        self._saved = self.entity()
        self._set_at = [0] * STAT_COUNT

    @classmethod
    def at(cls, path: Path) -> Self:
        """The entity in a file, or a new one that will be saved there."""
        if path.suffix.lower() != SUFFIX:
            raise InputError(
                f"an entity is a {SUFFIX} file, not {path}. The export command makes one from a run"
            )
        return cls(Entity.read(path) if path.exists() else None, path)

    @property
    def is_changed(self) -> bool:
        return self.entity() != self._saved

    def entity(self) -> Entity:
        return Entity.from_genes(self.genes, self.name)

    def save(self, path: Path) -> None:
        entity = self.entity()
        write_whole(path, entity.toml().encode())
        self.path, self._saved = path, entity

    def set_stat(self, stat: int, value: int) -> None:
        """The stats that were set longest ago make up the difference, so earlier choices hold."""
        stats = self.genes["stats"].tolist()
        value = min(max(value, MIN_STAT), MAX_STAT)
        sign = int(np.sign(value - stats[stat]))
        self._set_at[stat] = max(self._set_at) + 1
        while stats[stat] != value:
            able = [i for i in range(STAT_COUNT) if MIN_STAT <= stats[i] - sign <= MAX_STAT]
            payer = min(able, key=lambda i: (self._set_at[i], -sign * stats[i]))
            stats[payer] -= sign
            stats[stat] += sign
        self.genes["stats"] = stats

    def set_priority(self, percept: int, priority: int) -> None:
        """0 leaves the percept out."""
        if percept != Percept.ALWAYS:
            self.genes["priorities"][percept] = min(max(priority, LEFT_OUT), MAX_PRIORITY)

    def choose(self, percept: int, field: str, choice: int) -> None:
        """Set one of "actions" or "moves". A percept that was left out comes in."""
        self.genes[field][percept] = choice
        if self.is_left_out(percept):
            self.set_priority(percept, _FIRST_PRIORITY)

    def is_left_out(self, percept: int) -> bool:
        return percept != Percept.ALWAYS and bool(self.genes["priorities"][percept] == LEFT_OUT)
