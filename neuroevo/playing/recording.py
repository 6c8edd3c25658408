"""Writing a scene to a .gif, .mp4 or .png."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, count
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

from neuroevo.protocol.evolution import Scene
from neuroevo.protocol.files import replacing
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError, choose

_MAX_FRAMES_PER_SECOND = 50  # browsers slow a faster GIF down
_FINAL_PAUSE_MS = 2000
_MAX_GIF_PIXELS = 6 * 10**8  # all are held in memory, at four bytes each
_PALETTE_SAMPLES = 12
_UNCHANGED = 255
"""The transparent colour, through which the frame before shows."""


def check_suffix(path: Path) -> str:
    return choose(path.suffix, (".gif", ".mp4", ".png"), "kind of file")


def save(scene: Scene, path: Path, speed: float = 1, max_steps: int | None = None) -> None:
    """Where the speed passes what a viewer can show, steps are skipped."""
    suffix = check_suffix(path)
    stride = math.ceil(scene.frames_per_second * speed / _MAX_FRAMES_PER_SECOND)
    rate = scene.frames_per_second * speed / stride
    with replacing(path) as partial:
        if suffix == ".png":
            *_, last = _frames(scene, math.inf, max_steps)
            last.save(partial)
        elif suffix == ".gif":
            _save_gif(_frames(scene, stride, max_steps), partial, rate)
        else:
            save_mp4(_frames(scene, stride, max_steps), partial, rate, "-crf", "15")


def _frames(scene: Scene, stride: float, max_steps: int | None) -> Iterator[Image.Image]:
    """The first position, every `stride`-th, and the last."""
    for steps in count():
        is_drawn = steps % stride == 0
        if is_drawn:
            yield image_of(scene.draw())
        if steps == max_steps or not scene.advance():
            break
    if not is_drawn:
        yield image_of(scene.draw())


def image_of(drawn: pygame.Surface) -> Image.Image:
    return Image.frombytes("RGB", drawn.size, pygame.image.tobytes(drawn, "RGB"))


def _save_gif(frames: Iterator[Image.Image], path: Path, rate: float) -> None:
    kept = []
    for frame in frames:
        kept.append(frame)
        if len(kept) * frame.width * frame.height > _MAX_GIF_PIXELS:
            raise InputError(
                f"this GIF would have over {len(kept) - 1:,} frames, too many at its size. "
                "Raise --speed, set --steps, or write an .mp4"
            )
    # With one palette, what stands still is the same in each frame and costs nothing.
    samples = [*kept[:: math.ceil(len(kept) / _PALETTE_SAMPLES)], kept[-1]]
    palette = Image.fromarray(np.vstack([np.asarray(sample) for sample in samples])).quantize(
        _UNCHANGED, Image.Quantize.MAXCOVERAGE, kmeans=2
    )
    colours, before = [*(palette.getpalette() or []), *[0] * 768][:768], None
    for index, frame in enumerate(kept):
        # Pillow's own `optimize` does the same a pixel at a time, which takes many times as long.
        now = np.asarray(frame.quantize(palette=palette, dither=Image.Dither.NONE))
        changes = now if before is None else np.where(now == before, np.uint8(_UNCHANGED), now)
        kept[index], before = Image.fromarray(changes), now
        kept[index].putpalette(colours)
    durations = [round(100 / rate) * 10] * (len(kept) - 1) + [_FINAL_PAUSE_MS]
    layering = {"transparency": _UNCHANGED, "disposal": 1, "optimize": False}
    kept[0].save(
        path, "GIF", save_all=True, append_images=kept[1:], duration=durations, loop=0, **layering
    )


def save_mp4(frames: Iterator[Image.Image], path: Path, rate: float, *options: str) -> None:
    """`options` are ffmpeg's, for its H.264 encoder."""
    first = next(frames)
    even = 0, 0, first.width + first.width % 2, first.height + first.height % 2  # as video needs
    path.touch()  # a folder that cannot be written fails here, and not inside ffmpeg
    video = imageio_ffmpeg.write_frames(
        str(path.absolute()),
        even[2:],
        fps=rate,
        quality=None,
        output_params=list(options),
        macro_block_size=2,
        ffmpeg_log_level="error",
    )
    with closing(video):
        video.send(None)
        for frame in chain([first], frames):
            video.send(frame.crop(even).tobytes())
