"""From what a PettingZoo env shows an agent to the numbers that a policy takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Tuple
from numpy.typing import NDArray

from neuroevo.engines.probe.checks import mask_in, packed
from neuroevo.engines.seated.seating import Role
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, packed_shape, parts_of, span_of, values_of

_LARGEST = float(np.finfo(np.float32).max)


class Reader:
    """Copies what an agent is shown to `row` and `mask`, which each reading overwrites."""

    def __init__(self, name: str, role: Role) -> None:
        self._name, self._role, space = name, role, role.observation_space
        self.shaped = np.zeros(packed_shape(space), np.float32)
        self.row = self.shaped.reshape(-1)
        self.mask = np.ones(mask_size(role.action_space), bool)
        self._is_bare = not isinstance(space, Dict)
        self._parts = [
            (key, self.row[span_of(space, key)].reshape(packed_shape(part)))
            for key, part in (parts_of(space) if isinstance(space, Dict | Tuple) else ())
        ]
        values = values_of(space)
        ends = values.starts, values.starts + values.widths - 1
        self.bounds = np.where(values.is_digit, ends, [[-_LARGEST], [_LARGEST]])
        """[2, values]: the lowest and the highest that a policy can read."""

    def read(self, observation: Any, info: Mapping[str, Any]) -> None:
        self.read_mask(observation, info)
        if self._is_bare and isinstance(observation, dict):  # as in PettingZoo's own tutorial
            observation = observation.get("observation", observation)
        try:
            for key, part in self._parts:
                _copy(observation[key], part)
            if not self._parts:
                _copy(observation, self.shaped)
        except (ValueError, TypeError, LookupError):
            self.shaped[...] = packed(self._name, self._role.observation_space, observation)

    def read_mask(self, observation: Any, info: Mapping[str, Any]) -> None:
        mask = observation.get(MASK) if isinstance(observation, dict) else None
        if mask is None and info:
            mask = info.get(MASK)
        if mask is None or not len(self.mask):
            self.mask.fill(True)
        elif getattr(mask, "shape", None) == self.mask.shape:
            self.mask[:] = mask
        else:
            self.mask[:] = mask_in(self._name, self._role.action_space, mask)

    def check(self) -> None:
        """Refuse a row that a policy cannot read."""
        row, (lowest, highest) = self.row, self.bounds
        if len(strange := row[~((row >= lowest) & (row <= highest))]):
            raise InputError(
                f"{self._name} gave an observation outside {self._role.observation_space}: it "
                f"holds {strange[0]:g}"
            )


def _copy(given: Any, to: NDArray[np.float32]) -> None:
    if getattr(given, "shape", ()) != to.shape:
        given = np.asarray(given, np.float32).reshape(to.shape)
    to[...] = given
