"""A game as a GIF, which a notebook shows in place."""

import tempfile
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from neuroevo.protocol.evolution import Scene
from neuroevo.text import html
from neuroevo_envs.core.errors import InputError


class Film:
    """A game, as a GIF."""

    def __init__(self, scene: Callable[[], Scene], speed: float, steps: int | None) -> None:
        if not speed > 0 or (steps or 0) < 0:
            raise InputError(
                f"speed should be above 0 and steps 0 or more, not {speed} and {steps}"
            )
        self._scene, self._speed, self._steps = scene, speed, steps
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "game.gif"))
            self.gif = path.read_bytes()

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to `path`, as a .gif or an .mp4, or its last position as a .png."""
        from neuroevo.playing import recording  # it loads pygame

        recording.save(self._scene(), Path(path).expanduser(), self._speed, self._steps)

    def __repr__(self) -> str:
        return f"<Film of {len(self.gif):,} bytes: show it in a notebook, or save(path)>"

    def _repr_html_(self) -> str:
        return html.image(self.gif, "gif", "an agent playing")
