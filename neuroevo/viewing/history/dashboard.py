"""What stands beside a generation as it plays: its number, a count, and the learning curve."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.logs.metrics import read_metrics
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError

Metrics = dict[str, NDArray[np.float64]]

_WIDTH, _HEIGHT = 300, 452
_ROOM = _WIDTH - 2 * canvas.MARGIN
_BAR = pygame.Rect(canvas.MARGIN, 92, _ROOM, 8)
_PLOT = pygame.Rect(canvas.MARGIN + 40, 214, _ROOM - 40, 196)
_SCORES = {"score_max": "best of the generation", "score_mean": "mean of the generation"}
_NO_CURVES = ("generation", "env_steps", "seconds")
_FEWEST_GENERATIONS = 10


class Dashboard:
    def __init__(self, metrics: Metrics, generation: int, remark: str) -> None:
        self._base = canvas.blank(_WIDTH, _HEIGHT)
        title = f"Generation {generation:,}"
        canvas.write(self._base, title, (canvas.MARGIN, 28), size=40, room=_ROOM)
        _note(self._base, remark, (canvas.MARGIN, 118), room=_ROOM)
        if metrics:
            _draw_curves(self._base, metrics, generation)

    def draw(self, status: str, share: float | None, speed: int) -> pygame.Surface:
        """`share` fills a bar under the `status`."""
        picture = self._base.copy()
        right = canvas.write(picture, status, (canvas.MARGIN, 72), size=26, room=_ROOM).right
        if speed > 1:
            corner, text = (_BAR.right, 73), f"speed ×{speed:,}"
            _note(picture, text, corner, anchor="midright", room=max(_BAR.right - right - 8, 1))
        if share is not None:
            pygame.draw.rect(picture, canvas.TILES[1], _BAR, border_radius=4)
            filled = _BAR.move_to(width=math.ceil(share * _BAR.width))
            pygame.draw.rect(picture, canvas.GREEN, filled, border_radius=4)
        return picture


def metrics_so_far(run: Path) -> Metrics:
    """Nothing for a run that has logged no row."""
    try:
        return read_metrics(run)
    except InputError:
        return {}


def _draw_curves(picture: pygame.Surface, metrics: Metrics, generation: int) -> None:
    """Up to this generation only, so that they grow as the story goes on."""
    others = {name: name.replace("_", " ") for name in metrics if name not in _NO_CURVES}
    has_scores = _SCORES.keys() <= metrics.keys()
    labels = _SCORES if has_scores else dict(list(others.items())[:2])
    past = metrics["generation"] <= generation
    xs, curves = metrics["generation"][past], [np.nan_to_num(metrics[n][past]) for n in labels]
    low = min(np.min(curves, initial=0), 0)
    high = np.max(curves, initial=low) if np.max(curves, initial=low) > low else low + 1
    end = max(generation, _FEWEST_GENERATIONS)

    canvas.write(picture, "Score in training" if has_scores else "So far", (canvas.MARGIN, 156))
    pygame.draw.rect(picture, canvas.TILES[0], _PLOT, border_radius=4)
    inner = _PLOT.inflate(-12, -12)
    for value, y in ((low, inner.bottom), (high, inner.top)):
        _note(picture, canvas.figure(value), (_PLOT.left - 5, y), anchor="midright", room=46)
    _note(picture, "0", (inner.left, _PLOT.bottom + 14), anchor="center")
    _note(picture, f"generation {end:,}", (_PLOT.right, _PLOT.bottom + 14), anchor="midright")
    keys = zip(labels.values(), curves, (canvas.GOLD, canvas.BLUE), strict=False)
    for line, (label, ys, colour) in enumerate(keys):
        canvas.write(picture, label, (canvas.MARGIN, 178 + 19 * line), size=18, colour=colour)
        if len(ys):
            across, up = _thinned(xs, inner.width) / end, _thinned(ys, inner.width) - low
            places = inner.left + across * inner.width, inner.bottom - up / (high - low) * inner.h
            points = np.column_stack(places).tolist()
            pygame.draw.aalines(picture, colour, False, [points[0], *points])
            pygame.draw.aacircle(picture, colour, points[-1], 3)


def _thinned(values: NDArray[np.float64], at_most: int) -> NDArray[np.float64]:
    """Means of runs of values, so that there is no more than one for each pixel."""
    return np.array([part.mean() for part in np.array_split(values, min(at_most, len(values)))])


def _note(picture: pygame.Surface, text: str, at: tuple[float, float], **options: Any) -> None:
    canvas.write(picture, text, at, size=18, colour=canvas.MUTED, **options)
