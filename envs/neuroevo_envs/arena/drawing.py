"""The arena's picture: the board, and a scoreboard beside it."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from neuroevo_envs import canvas
from neuroevo_envs.arena import board
from neuroevo_envs.arena.names import FACINGS
from neuroevo_envs.arena.position import COLOURS, Standing, standings
from neuroevo_envs.arena.records import LEARNER
from neuroevo_envs.canvas import Colour, pygame
from neuroevo_envs.game import State

_BOARD_SIDE, _SMALLEST_CELL, _LARGEST_CELL = 520, 12, 64
_OVERSAMPLING = 4
_SCOREBOARD_WIDTH, _LINE, _LINES, _TEXT_SIZE, _NAME_LENGTH = 220, 24, 20, 19, 14
_LEGEND_HEIGHT = 40

_POISON: Colour = (176, 110, 232)
_HAZARD: Colour = (236, 132, 60)
_WALL: Colour = (86, 98, 116)
_MEMORY = dict(zip(COLOURS, (canvas.RED, (70, 130, 255), (255, 226, 40)), strict=True))
_LEGEND = {
    "food": board.FOOD,
    "poison": board.POISONED_FOOD,
    "hazard": board.HAZARD,
    "wall": board.WALL,
}


def draw(state: State, names: Mapping[int, str]) -> pygame.Surface:
    """`names` are shown in the place of those seats' numbers."""
    rows, cols, everyone = int(state.rows), int(state.cols), standings(state)
    cell = min(max(_BOARD_SIDE // max(rows, cols), _SMALLEST_CELL), _LARGEST_CELL)
    field = canvas.chequered(rows, cols, cell)
    ground = board.grid(state) & ~np.uint8(board.ENTITY)
    for row, col in np.argwhere(ground).tolist():
        field.blit(_ground(int(ground[row, col]), cell), (col * cell, row * cell))
    for each in everyone:
        field.blit(_entity(each, cell), (each.cell[1] * cell, each.cell[0] * cell))

    scoreboard = _scoreboard(everyone, names)
    height = max(field.height, scoreboard.height)
    both = canvas.blank(field.width + canvas.MARGIN + scoreboard.width, height)
    both.blit(field)
    both.blit(scoreboard, (field.width + canvas.MARGIN, 0))
    return canvas.framed(
        both, f"score {everyone[LEARNER].score:.1f}", f"tick {state.tick} of {state.ticks}"
    )


def _scoreboard(everyone: list[Standing], names: Mapping[int, str]) -> pygame.Surface:
    """The leaders, and the learner in any case."""
    ranked = list(enumerate(sorted(everyone, key=lambda each: -each.score), 1))
    learner = [entry for entry in ranked[_LINES:] if entry[1].seat == LEARNER]
    shown = ranked[: _LINES - len(learner)] + learner
    surface = canvas.blank(_SCOREBOARD_WIDTH, len(shown) * _LINE + _LEGEND_HEIGHT)
    for line, (rank, each) in enumerate(shown):
        top, middle = line * _LINE, (line + 0.5) * _LINE
        colour = canvas.GOLD if each.seat == LEARNER else canvas.TEXT
        name = "".join(filter(str.isprintable, names.get(each.seat, f"entity {each.seat}")))
        canvas.write(
            surface, str(rank), (26, middle), size=17, colour=canvas.MUTED, anchor="midright"
        )
        surface.blit(_entity(each._replace(facing="right"), _LINE - 2), (32, top + 1))
        canvas.write(surface, name[:_NAME_LENGTH], (60, middle), size=_TEXT_SIZE, colour=colour)
        edge = (_SCOREBOARD_WIDTH, middle)
        canvas.write(
            surface, f"{each.score:.1f}", edge, size=_TEXT_SIZE, colour=colour, anchor="midright"
        )
    resting, remembering = (
        Standing(LEARNER, 0, (0, 0), "right", *traits) for traits in ((0, ()), (1, COLOURS))
    )
    keys = {name: _ground(flags, 18) for name, flags in _LEGEND.items()}
    keys |= {"resting": _entity(resting, 18), "memory": _entity(remembering, 18)}
    for index, (name, icon) in enumerate(keys.items()):
        left, top = 2 + 74 * (index % 3), len(shown) * _LINE + 3 + 19 * (index // 3)
        surface.blit(icon, (left, top))
        canvas.write(surface, name, (left + 21, top + 10), size=17, colour=canvas.MUTED)
    return surface


def _entity(standing: Standing, cell: int) -> pygame.Surface:
    colour = canvas.GOLD
    if standing.seat != LEARNER:
        hue = 150 + standing.seat * 77.9 % 204  # well spread, and clear of the learner's gold
        red, green, blue, _ = pygame.Color.from_hsva(hue, 42, 96, 100)
        colour = red, green, blue
    return _sprite(colour, standing.facing, standing.energy == 0, standing.memory, cell)


@cache
def _sprite(
    colour: Colour, facing: str, is_resting: bool, memory: tuple[str, ...], cell: int
) -> pygame.Surface:
    """A drop that points the way it faces. It is hollow at rest, and has a lamp for each bit."""
    sprite, size = _sheet(cell)

    def at(forward: float, right: float) -> pygame.Vector2:
        turned = pygame.Vector2(right, -forward).rotate(90 * FACINGS.index(facing))
        return (turned + pygame.Vector2(0.5)) * size

    for shade, scale in [(colour, 1.0)] + [(canvas.TILES[0], 0.8)] * is_resting:
        pygame.draw.circle(sprite, shade, at(-0.08, 0), 0.4 * scale * size)
        corners = [(0.58, 0), (0.27, 0.29), (0, 0), (0.27, -0.29)]
        pygame.draw.polygon(sprite, shade, [at(f * scale - 0.08, r * scale) for f, r in corners])
    for name, place in zip(COLOURS, ((-0.16, -0.16), (0.11, 0), (-0.16, 0.16)), strict=True):
        if name in memory:
            pygame.draw.circle(sprite, canvas.BACKGROUND, at(*place), 0.17 * size)
            pygame.draw.circle(sprite, _MEMORY[name], at(*place), 0.125 * size)
    return pygame.transform.smoothscale(sprite, (cell, cell))


@cache
def _ground(flags: int, cell: int) -> pygame.Surface:
    sprite, size = _sheet(cell)
    square, centre = sprite.get_rect().scale_by(0.92), sprite.get_rect().center
    if flags == board.WALL:
        pygame.draw.rect(sprite, _WALL, square, border_radius=size // 8)
    elif flags == board.HAZARD:
        embers = canvas.blend(canvas.TILES[0], _HAZARD, 0.2)
        pygame.draw.rect(sprite, embers, square, border_radius=size // 8)
        spikes = [((1 + i) * size / 8, size * (0.36 if i % 2 else 0.74)) for i in range(7)]
        pygame.draw.polygon(sprite, canvas.blend(embers, _HAZARD, 0.8), spikes)
    elif flags == board.FOOD:
        leaf = canvas.blend(canvas.GREEN, canvas.TILES[0], 0.2)
        pygame.draw.circle(sprite, leaf, centre, 0.15 * size)
    else:
        tips = [centre + pygame.Vector2(0.24 * size, 0).rotate(90 * i) for i in range(4)]
        pygame.draw.polygon(sprite, _POISON, tips)
    return pygame.transform.smoothscale(sprite, (cell, cell))


def _sheet(cell: int) -> tuple[pygame.Surface, int]:
    size = cell * _OVERSAMPLING
    sheet = pygame.Surface((size, size), pygame.SRCALPHA)
    sheet.fill((*canvas.TILES[0], 0))
    return sheet, size
