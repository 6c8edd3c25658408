"""A game as a short video of a bounded size."""

import io
import math
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from neuroevo.playing import recording
from neuroevo.protocol.evolution import Scene
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame

_MAX_RATE = 30
_PAUSE_SECONDS = 1.5


class Limits(NamedTuple):
    seconds: float
    """A longer game plays at its own pace for half of these, and then hurries to its end."""
    side: int
    """In pixels."""
    size: int
    """In bytes."""


class Clip(NamedTuple):
    video: bytes
    """An MP4."""
    poster: bytes
    """Its first frame as a JPEG, for a viewer that plays nothing by itself."""
    width: int
    height: int
    score: float | None


def clip_of(scene: Scene, whole: Scene, limits: Limits) -> Clip:
    """Both scenes are the same game. The second is played first, for its length and its score."""
    steps = sum(iter(whole.advance, False))
    pace = scene.frames_per_second
    rate = pace * 2 ** math.floor(math.log2(_MAX_RATE / pace))
    frames = _frames(scene, _timeline(steps, pace, rate, limits.seconds), limits.side)
    first, poster = next(frames), io.BytesIO()
    first.save(poster, "JPEG", quality=60)
    # The encoder may run a second ahead of its rate.
    bits = str(int(8 * limits.size / (limits.seconds + _PAUSE_SECONDS + 2)))
    options = "-crf", "25", "-maxrate", bits, "-bufsize", bits, "-preset", "veryfast"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        recording.save_mp4(chain([first], frames), path, rate, *options, "-movflags", "+faststart")
        video = path.read_bytes()
    return Clip(video, poster.getvalue(), *first.size, getattr(whole, "score", None))


def _timeline(steps: int, pace: float, rate: float, seconds: float) -> Iterator[tuple[int, int]]:
    """For each frame, the step that it shows, and how many times as fast the game is going."""
    plain = pace * seconds / 2
    hurry, shown = max(math.ceil((steps - plain) / plain), 1), 0.0
    while shown < steps:
        speed = 1 if shown < plain else hurry
        yield int(shown), speed
        shown += speed * pace / rate
    yield from [(steps, 1)] * math.ceil(_PAUSE_SECONDS * rate)


def _frames(scene: Scene, timeline: Iterator[tuple[int, int]], side: int) -> Iterator[Image.Image]:
    at, frame = 0, None
    for step, speed in timeline:
        if frame is None or step > at:
            for _ in range(step - at):
                scene.advance()
            at, frame = step, recording.image_of(_dressed(scene.draw(), side, speed))
        yield frame


def _dressed(picture: pygame.Surface, side: int, speed: int) -> pygame.Surface:
    """A copy of a size that suits a page, which says if it is hurried."""
    enlarged = pygame.transform.scale_by(picture, max(side // max(picture.size), 1))
    picture = canvas.fitted(enlarged, side, side)
    if speed > 1:
        badge = pygame.Rect(0, 0, 96, 22).move_to(midtop=(picture.width / 2, 2))
        pygame.draw.rect(picture, canvas.BACKGROUND, badge, border_radius=14)
        text = f"speed ×{speed:,}"
        canvas.write(
            picture, text, badge.center, size=20, colour=canvas.GOLD, anchor="center", room=88
        )
    return picture
