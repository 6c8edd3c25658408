"""Agents as columns: one array for each attribute, with a row for each agent."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo.agents import arguments
from neuroevo.agents.arguments import Floats, Indices
from neuroevo.agents.senses import Senses

_BUILT_IN = ("pos", "vel", "kind", "id")


class PopulationLimitError(ValueError):
    """The population would pass its `max_agents` or `max_bytes`."""


class Population:
    """Agents, with one array for each attribute. They start at rest at the origin.

    Births and deaths replace the arrays, so read `pop.energy` afresh after them. They also set
    `pop.senses` to `None`, even for no agents. Assigning to a field, as in `pop.energy = 5`, keeps
    its shape and type.

    Args:
        n: How many agents there are at first.
        dim: The number of axes of a position.
        kinds: The names of the kinds of agent. All start as the first.
        **fields: Each adds a field, as `add_field` does, or gives `pos`, `vel` or `kind`. A field
            keeps its type, so write `energy=1.0`.

    Raises:
        PopulationLimitError: If it would pass `max_agents` or `max_bytes`.

    Examples:
        >>> pop = Population(3, energy=1.0)
        >>> pop.kill([0])
        >>> pop.id.tolist()
        [1, 2]
    """

    pos: Floats
    """[n, dim]"""
    vel: Floats
    """[n, dim], in distance per unit of time."""
    kind: Indices
    """[n] indices into `kinds`."""
    id: Indices
    """[n], read-only and ascending. None is ever used again."""

    max_agents: int = 2_000_000
    max_bytes: int = 2**30
    """For all the arrays together. Set either limit on a population, or on the class."""

    def __init__(
        self, n: int, dim: int = 2, kinds: Sequence[str] = ("agent",), **fields: ArrayLike
    ) -> None:
        n, self.dim = arguments.whole(n, "n"), arguments.whole(dim, "dim", least=1)
        self.kinds = _kind_names(kinds)
        self.senses: Senses | None = None
        self._next_id = 0
        self._names: list[str] = []
        vectors, numbers = np.zeros((0, self.dim)), np.zeros(0, np.int64)
        self._store(pos=vectors, vel=vectors, kind=numbers, id=numbers)
        self.spawn(n, **{name: fields.pop(name) for name in _BUILT_IN if name in fields})
        for name, values in fields.items():
            self.add_field(name, values)

    def __len__(self) -> int:
        return len(self.id)

    def __repr__(self) -> str:
        return f"<Population of {len(self):,} with {', '.join(self._names)}>"

    def __getattr__(self, name: str) -> NDArray[Any]:
        raise AttributeError(f"the population has no field {name!r}: add it with add_field")

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to a field keeps its shape and type, so that the arrays stay in step."""
        if name not in vars(self).get("_names", ()):
            super().__setattr__(name, value)
        elif value is not vars(self)[name]:  # it is the same after `+=`
            self._store(**{name: self._rows(name, value, len(self))})

    @property
    def fields(self) -> dict[str, NDArray[Any]]:
        """Every array by name, the built-in ones included."""
        return {name: vars(self)[name] for name in self._names}

    def add_field(self, name: str, values: ArrayLike) -> None:
        """Add a copy of `values`, [n, ...] or one number for all. It keeps their type."""
        if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
            raise ValueError(f"a field needs a name that can follow `pop.`, not {name!r}")
        if hasattr(self, name) or name == "count":  # `spawn` could not tell it from its own
            raise ValueError(f"the name {name!r} is taken")
        array = np.asarray(values)
        if array.dtype.kind not in "biufc":
            raise ValueError(f"{name} should be numeric or boolean, not {array.dtype}")
        if array.ndim and len(array) != len(self):
            raise ValueError(f"{name} should have {len(self)} rows, one an agent, not {len(array)}")
        self._check_size(len(self), [*self.fields.values(), array])
        self._store(**{name: np.broadcast_to(array, (len(self), *array.shape[1:])).copy()})

    def check_room(self, count: int) -> None:
        """Raise `PopulationLimitError` unless `count` more agents would fit."""
        self._check_size(len(self) + count, self.fields.values())

    def spawn(self, count: int, kind: ArrayLike = 0, **values: ArrayLike) -> Indices:
        """Append agents.

        Args:
            count: How many.
            kind: A name or an index, or one for each.
            **values: Values for their fields. Any other field is zero.

        Returns:
            Their indices.
        """
        count, fields = arguments.whole(count, "count"), self.fields
        self.check_room(count)
        if unknown := [name for name in values if name not in fields]:
            raise ValueError(f"unknown field {unknown[0]!r}: the fields are {', '.join(fields)}")
        rows = {name: self._rows(name, v, count) for name, v in {"kind": kind, **values}.items()}
        rows["id"] = np.arange(count) + self._next_id
        for name in fields.keys() - rows.keys():
            rows[name] = np.zeros((count, *fields[name].shape[1:]), fields[name].dtype)
        self._store(**{name: np.concat([old, rows[name]]) for name, old in fields.items()})
        self._next_id += count
        self.senses = None
        return np.arange(len(self) - count, len(self))

    def kill(self, mask: ArrayLike) -> None:
        """Remove the picked agents. The rest keep their order."""
        survivors = np.delete(np.arange(len(self)), arguments.picked(mask, len(self)))
        self._store(**{name: array.take(survivors, 0) for name, array in self.fields.items()})
        self.senses = None

    def index_of(self, ids: ArrayLike) -> Indices:
        """Where these ids are now, in their shape: -1 for any that no living agent has."""
        wanted = arguments.integers(ids, "ids").astype(np.int64)
        places = np.searchsorted(self.id, wanted)
        is_alive = (np.append(self.id, -1)[places] == wanted) & (places < len(self))
        return np.where(is_alive, places, -1)

    def step(self, dt: float, max_speed: ArrayLike | None = None) -> None:
        """Move each agent by `vel * dt`. Positions do not wrap.

        Args:
            dt: The time that passes.
            max_speed: First slow `vel` to this: one number, or one for each agent.
        """
        dt = arguments.number(dt, "dt")
        if max_speed is not None:
            limits = arguments.amounts(max_speed, len(self), "max_speed")
            speeds = np.linalg.norm(self.vel, axis=1)
            too_fast = speeds > limits
            self.vel[too_fast] *= (limits[too_fast] / speeds[too_fast])[:, None]
        self.pos += self.vel * dt

    def sense(
        self, radius: ArrayLike, fov: float | None = None, wrap: ArrayLike | None = None
    ) -> Senses:
        """Work out who sees whom, and keep the answer as `pop.senses`.

        Args:
            radius: How far an agent sees: one number, or one for each agent.
            fov: The full width, in radians, of the cone that it sees about its velocity. By default
                it sees all round.
            wrap: The extent of a world that wraps: one number, or one for each axis.
        """
        self.senses = Senses(self.pos, self.vel, self.kind, self.kinds, radius, fov, wrap)
        return self.senses

    def _rows(self, name: str, values: ArrayLike, count: int) -> NDArray[Any]:
        """`values` as `count` new rows of a field."""
        if name == "id":
            raise ValueError("ids cannot be set: the population gives them out")
        field: NDArray[Any] = vars(self)[name]
        given = arguments.kind_indices(values, self.kinds) if name == "kind" else np.asarray(values)
        rows = np.empty((count, *field.shape[1:]), field.dtype)
        try:
            np.copyto(rows, given, "same_kind" if field.dtype.kind in "fc" else "unsafe")
        except (TypeError, ValueError):
            raise ValueError(
                f"{name} takes {field.dtype} of shape {rows.shape}, not {given.dtype} of shape "
                f"{given.shape}"
            ) from None
        if field.dtype.kind in "biu" and (rows != given).any():
            raise ValueError(f"{name} holds {field.dtype}, which would change these values")
        return rows

    def _store(self, **arrays: NDArray[Any]) -> None:
        vars(self).update(arrays)
        self._names += [name for name in arrays if name not in self._names]
        self.id.flags.writeable = False  # `index_of` relies on their order

    def _check_size(self, count: int, arrays: Iterable[NDArray[Any]]) -> None:
        size = count * sum(array.itemsize * math.prod(array.shape[1:]) for array in arrays)
        if count > self.max_agents:
            raise PopulationLimitError(
                f"{count:,} agents would pass the cap of {self.max_agents:,}. Make life cost more, "
                "or raise max_agents"
            )
        if size > self.max_bytes:
            raise PopulationLimitError(
                f"{count:,} agents would take {size:,} bytes, past the cap of {self.max_bytes:,}. "
                "Make life cost more, or raise max_bytes"
            )


def _kind_names(kinds: Sequence[str]) -> tuple[str, ...]:
    names = () if isinstance(kinds, str) or not isinstance(kinds, Iterable) else tuple(kinds)
    if not (names and all(isinstance(n, str) for n in names) and len(set(names)) == len(names)):
        raise ValueError(f"kinds should be a sequence of different names, not {kinds!r}")
    return names
