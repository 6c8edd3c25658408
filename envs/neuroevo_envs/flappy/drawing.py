"""Flappy's picture: one bird, or a flock on the same course."""

import math
from collections.abc import Sequence
from functools import cache

from neuroevo_envs import canvas
from neuroevo_envs.canvas import Colour, pygame
from neuroevo_envs.flappy.rules import PIPE_SPACING, PIPE_WIDTH, RADIUS, SCROLL, SKY
from neuroevo_envs.game import State, Status

_WIDTH = _HEIGHT = 400
_BIRD_X = 130  # up to 250, the state's three pipes are all that can be in view
_SPRITE, _OVERSAMPLING = 40, 4
_DEGREES_A_PIXEL = 4
_NIGHT, _DUSK = (24, 34, 62), (74, 82, 124)
_HILLS, _EARTH, _FURROW = (40, 52, 84), (30, 37, 48), (48, 58, 74)
_PIPE, _SHINE, _SHADE = (58, 158, 108), (108, 206, 146), (38, 112, 82)
_FALLEN: Colour = (104, 112, 132)


def draw(states: Sequence[State]) -> pygame.Surface:
    """The first bird is gold. One that has crashed stays where it fell, and is left behind."""
    steps = [int(state.info.steps) for state in states]
    now = max(steps)
    leader = max(states, key=lambda state: (state.info.steps, state.status == Status.RUNNING))
    board = _backdrop().copy()
    _draw_course(board, leader, now * SCROLL)
    for index in sorted(range(len(states)), key=lambda each: (steps[each], -each)):
        state, x = states[index], _BIRD_X - (now - steps[index]) * SCROLL
        if x > -_SPRITE:
            colour = canvas.colour_for(index)
            if _has_crashed(state):
                colour = _FALLEN if len(states) > 1 else canvas.RED
            bird = _bird(colour, int(state.climb))
            board.blit(bird, bird.get_rect(center=(x, SKY - int(state.height))))

    score = f"score {leader.info.score}"
    if leader.info.won:
        return canvas.framed(board, score, "every pipe", canvas.GOLD)
    if _has_crashed(leader):
        return canvas.framed(board, score, "crashed", canvas.RED)
    return canvas.framed(board, score, f"of {leader.pipes} pipes")


def _has_crashed(state: State) -> bool:
    return bool(state.status == Status.TERMINATED and not state.info.won)


def _draw_course(board: pygame.Surface, state: State, flown: int) -> None:
    for place, centre in enumerate((state.last_centre, state.centre, state.next_centre), -1):
        if 0 <= state.info.score + place < state.pipes:
            left = _BIRD_X - RADIUS + int(state.distance) + place * PIPE_SPACING - PIPE_WIDTH
            top = SKY - int(centre) - int(state.gap) // 2
            board.blit(_pipe(is_upper=True), (left, top - SKY))
            board.blit(_pipe(is_upper=False), (left, top + int(state.gap)))
    board.fill(_EARTH, (0, SKY, _WIDTH, _HEIGHT - SKY))
    for x in range(-(flown % 40), _WIDTH, 40):
        pygame.draw.rect(board, _FURROW, (x, SKY + 8, 22, 4))


@cache
def _backdrop() -> pygame.Surface:
    """It stands still, so that animations compress well."""
    large = canvas.blank(2 * _WIDTH, 2 * _HEIGHT)
    for band in range(10):
        large.fill(canvas.blend(_NIGHT, _DUSK, band / 9), (0, band * 70, 2 * _WIDTH, 2 * _HEIGHT))
    for star in range(1, 28):
        pygame.draw.circle(large, (150, 160, 196), (star * 263 % 800, star**2 * 47 % 400), 2)
    pygame.draw.circle(large, (226, 228, 214), (110, 120), 42)
    ridge = [(x, 660 - 44 * math.sin(x / 90) - 22 * math.sin(x / 37)) for x in range(0, 808, 8)]
    pygame.draw.polygon(large, _HILLS, [*ridge, (800, 800), (0, 800)])
    return canvas.scaled(large, (_WIDTH, _HEIGHT))


@cache
def _pipe(*, is_upper: bool) -> pygame.Surface:
    pipe = canvas.blank(PIPE_WIDTH, SKY)
    pipe.fill(_PIPE)
    pipe.fill(_SHINE, (7, 0, 7, SKY))
    pipe.fill(_SHADE, (PIPE_WIDTH - 10, 0, 10, SKY))
    pipe.fill(_SHADE, (0, 16, PIPE_WIDTH, 4))
    pipe.fill(_SHINE, (0, 0, PIPE_WIDTH, 3))
    return pygame.transform.flip(pipe, False, is_upper)


@cache
def _bird(colour: Colour, climb: int) -> pygame.Surface:
    """It tilts with its climb, and its wing is down just after a flap."""
    sheet = pygame.Surface((_SPRITE * _OVERSAMPLING,) * 2, pygame.SRCALPHA)
    sheet.fill((*_NIGHT, 0))

    def at(*points: tuple[float, float]) -> list[pygame.Vector2]:
        turned = (pygame.Vector2(point).rotate(-climb * _DEGREES_A_PIXEL) for point in points)
        return [(point + pygame.Vector2(_SPRITE / 2)) * _OVERSAMPLING for point in turned]

    def disc(shade: Colour, centre: tuple[float, float], radius: float) -> None:
        pygame.draw.circle(sheet, shade, at(centre)[0], radius * _OVERSAMPLING)

    dark = canvas.blend(colour, _NIGHT, 0.35)
    pygame.draw.polygon(sheet, dark, at((-8, -2), (-17, -6), (-14, 0), (-17, 4), (-8, 4)))
    disc(_NIGHT, (0, 0), RADIUS + 2)
    disc(colour, (0, 0), RADIUS + 1)
    pygame.draw.polygon(sheet, (255, 136, 60), at((8, -2), (17, 1.5), (8, 5)))
    pygame.draw.polygon(sheet, dark, at((2, 1), (-5, -1), (-10, 10 if climb > 4 else -5), (-5, 6)))
    disc((255, 255, 255), (4.5, -4), 3.8)
    disc(_NIGHT, (5.7, -4), 1.8)
    bird = canvas.scaled(sheet, (_SPRITE, _SPRITE))
    bird.set_alpha(130 if colour == _FALLEN else 255)
    return bird
