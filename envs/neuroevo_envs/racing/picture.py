"""Opening a picture of any size and kind, and telling its two colours apart."""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from neuroevo_envs.core.errors import InputError, describe

MAX_PIXELS = 150_000_000
WORKING_SIDE = 1000
"""A larger picture is shrunk to this."""

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")
_FAINTEST = 12
"""Of 255 levels. Shades that are all closer than this are one colour with noise."""
_FAINT_SHARES = (1 / 4, 1 / 10)
"""Of the strongest contrast: levels for a line that fades in places, or a pale road."""
_MOST_OTHER_COLOURS = 0.15
"""The share of a picture that may be far from each of its three main colours."""
_HEAVINESS = (-1, -1, -1, 4)
"""Of red, green, blue and opacity: dark is heavier than light, and either is than clear."""


class Picture(NamedTuple):
    inks: list[NDArray[np.bool_]]
    """Readings of where it differs from the colour of its border, with the likeliest first."""
    pixels_a_cell: float
    is_on_paper: bool
    """Whether its border is all one colour, which is lighter or clearer than the other."""


def opened(path: Path) -> Picture:
    colours, pixels_a_cell = _colours_of(path)
    contrast = np.linalg.norm(colours - np.median(border_of(colours), axis=0), axis=-1)
    if contrast.max() == 0 or (contrast.max() < _FAINTEST and len(np.unique(contrast)) > 2):
        raise InputError("it is all one colour, so it has no road")
    for _ in range(2):
        marks = colours - _paper(colours, contrast <= _dividing(contrast))
        contrast = np.linalg.norm(marks, axis=-1)
    level = _dividing(contrast)
    ink = np.median(marks[contrast >= level], axis=0)
    if _other_colours(marks, level / 3) > _MOST_OTHER_COLOURS:
        raise InputError("it has many colours. Draw a road in one, on a background of another")
    levels = level, *(contrast.max() * share for share in _FAINT_SHARES)
    inks = [contrast > level for level in levels]
    return Picture(inks, pixels_a_cell, ink @ _HEAVINESS > 0 and not border_of(inks[0]).any())


def border_of(grid: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]])


def _colours_of(path: Path) -> tuple[NDArray[np.float32], float]:
    """Upright, and multiplied by their opacity, so that all clear pixels are one colour."""
    too_large = InputError(f"it has more pixels than the limit of {MAX_PIXELS:,}")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise too_large
            longest = max(file.size)
            file.draft(None, (WORKING_SIDE, WORKING_SIDE))
            image = _in_eight_bits(ImageOps.exif_transpose(file) or file).convert("RGBA")
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except FileNotFoundError:
        raise InputError("there is no such file") from None
    except UnidentifiedImageError:
        raise InputError("it is not a picture that can be read. Save it as PNG or JPEG") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's for a damaged file
        raise InputError(f"it cannot be read ({describe(error)})") from None
    image = image.convert("RGBa").reduce(math.ceil(max(image.size) / WORKING_SIDE))
    return np.asarray(image, np.float32), longest / max(image.size)


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip a deeper grey picture to white."""
    if image.mode[0] not in "IF":
        return image
    greys = np.nan_to_num(np.asarray(image, np.float32))
    return Image.fromarray(((greys - greys.min()) * (255 / (np.ptp(greys) or 1))).astype(np.uint8))


def _paper(colours: NDArray[np.float32], is_paper: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The background's colour everywhere. It may change smoothly, as in a photo of a drawing."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in is_paper.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1).astype(np.float32)
    some = np.flatnonzero(is_paper)[:: is_paper.size // 20_000 + 1]
    weights, *_ = np.linalg.lstsq(terms.reshape(-1, 6)[some], colours.reshape(-1, 4)[some])
    paper: NDArray[np.float32] = terms @ weights
    return paper


def _other_colours(colours: NDArray[np.float32], tolerance: float) -> float:
    """The share that is left after taking away the commonest colour three times."""
    pixels = colours.reshape(-1, 4)
    some = pixels[np.random.default_rng(0).integers(len(pixels), size=600)]
    is_alike = np.linalg.norm(some[:, None] - some, axis=-1) <= tolerance
    is_left = np.ones(len(some), bool)
    for _ in range(3):
        is_left &= ~is_alike[(is_alike & is_left).sum(1).argmax()]
    return float(is_left.mean())


def _dividing(contrast: NDArray[np.float32]) -> float:
    """A level that lies midway between the mean of each side (Ridler and Calvard)."""
    counts, edges = np.histogram(contrast, 256, (0, contrast.max()))
    middles, level = (edges[:-1] + edges[1:]) / 2, edges[-1] / 2
    for _ in range(20):
        sides = counts * (middles <= level), counts * (middles > level)
        level = sum(side @ middles / max(side.sum(), 1) for side in sides) / 2
    return float(level)
