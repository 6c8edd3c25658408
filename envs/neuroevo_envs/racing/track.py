"""The setting `track`: a picture's road, in a form that a run can keep."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from neuroevo_envs.core.errors import InputError, shown
from neuroevo_envs.core.settings import Settings

if TYPE_CHECKING:
    from neuroevo_envs.racing.circuit import Circuit


class Track(Settings):
    """The road itself, so that a checkpoint stays whole when its picture is moved or edited.

    Attributes:
        copied_from: The name that the picture had. It is not read again.
        road: Which cells of a grid are road, as a PNG of one bit a pixel, in Base64.
    """

    copied_from: str
    road: str = Field(repr=False)

    @property
    def circuit(self) -> Circuit:
        from neuroevo_envs.racing.circuit import decoded  # SciPy is slow to load

        return decoded(self.road)

    @model_validator(mode="after")
    def _check_road(self) -> Self:
        _ = self.circuit
        return self


def read_track(given: Any) -> Any:
    """A picture's path as a `Track`. One that has been read already passes through."""
    if given is None or isinstance(given, Track | Mapping):
        return given
    if not (isinstance(given, str | os.PathLike) and given):
        raise InputError(f"should be the path of a picture, or 'random', not {shown(given)}")
    if str(given).lower() == "random":
        return None
    from neuroevo_envs.racing import circuit, tracing

    path = Path(given).expanduser()
    return Track(copied_from=path.name, road=circuit.encoded(tracing.road_in(path)))
