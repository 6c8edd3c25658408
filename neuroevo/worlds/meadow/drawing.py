"""A picture of a meadow: round grazers and pointed hunters, each as large as it is."""

import numpy as np

from neuroevo.worlds.meadow.brains import direction
from neuroevo.worlds.meadow.ecosystem import GRAZER, HUNTER, SPECIES, Meadow
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame

_SIDE = 600
_LUSH = canvas.blend(canvas.BACKGROUND, canvas.GREEN, 0.55)
# Few shades, so that most cells stay the same from one frame of a GIF to the next.
_GRASS = np.array([canvas.blend(canvas.TILES[0], _LUSH, n / 7) for n in range(8)], np.uint8)
_COLOURS = {GRAZER: canvas.TEXT, HUNTER: canvas.RED}
_DART_ANGLES = np.array([0, 2.4, np.pi, -2.4])
_DART_LENGTHS = np.array([1.5, 1.1, 0.4, 1.1])


def draw(meadow: Meadow) -> pygame.Surface:
    shades = (np.sqrt(meadow.grass.values.T) * len(_GRASS)).astype(int).clip(0, len(_GRASS) - 1)
    board = canvas.blank(_SIDE, _SIDE)
    board.blit(pygame.transform.scale(canvas.from_pixels(_GRASS[shades]), board.size))
    _draw_agents(board, meadow)

    ending = "   too many agents" if meadow.has_exploded else ""
    picture = canvas.framed(board, f"Step {meadow.steps:,}{ending}", "")
    for kind, (name, count) in enumerate(zip(SPECIES, meadow.counts, strict=True)):
        corner = picture.width - canvas.MARGIN - 130 * (HUNTER - kind), canvas.HEADER / 2
        canvas.write(picture, f"{count:,} {name}", corner, colour=_COLOURS[kind], anchor="midright")
    return picture


def _draw_agents(board: pygame.Surface, meadow: Meadow) -> None:
    pop, side = meadow.pop, meadow.rules.world.side
    centres = pop.pos % side * (_SIDE / side)
    radii = np.maximum(meadow.genome.trait("size") * 0.75 * (_SIDE / side), 1)
    is_grazer = pop.kind == GRAZER
    for centre, radius in zip(centres[is_grazer].tolist(), radii[is_grazer].tolist(), strict=True):
        pygame.draw.aacircle(board, _COLOURS[GRAZER], centre, radius)
    corners = direction(meadow.headings[:, None] + _DART_ANGLES) * _DART_LENGTHS[:, None]
    for dart in (centres[:, None] + corners * radii[:, None, None])[~is_grazer].tolist():
        pygame.draw.polygon(board, _COLOURS[HUNTER], dart)
        pygame.draw.aalines(board, _COLOURS[HUNTER], True, dart)
