"""Volleyball's picture: two slimes on a beach at dusk."""

import math
from functools import cache

from neuroevo_envs import canvas
from neuroevo_envs.canvas import Colour, pygame
from neuroevo_envs.game import State, Status
from neuroevo_envs.volley import rules
from neuroevo_envs.volley.rules import Body

_UNIT = 14
"""Pixels to a length of the game."""
_WIDTH, _HEIGHT = round(2 * rules.WALL * _UNIT), 22 * _UNIT  # no serve rises higher
_OVERSAMPLING = 3
_NIGHT, _DUSK, _MOON = (24, 34, 62), (142, 96, 128), (150, 158, 186)
_SEA, _SAND, _SHADOW = (46, 66, 110), (196, 164, 120), (160, 130, 96)
_FENCE, _WHITE = (226, 228, 214), (255, 255, 255)
_COLOURS = canvas.BLUE, canvas.RED


def draw(state: State, names: tuple[str, ...]) -> pygame.Surface:
    court, ball = _backdrop().copy(), state.ball
    for body, radius in ((state.left, 1.5), (state.right, 1.5), (ball, 0.7)):
        shadow = pygame.Rect(0, 0, 2 * radius * _UNIT / (1 + (body.y - rules.GROUND) / 16), 5)
        pygame.draw.ellipse(court, _SHADOW, shadow.move_to(center=_at(body.x, rules.GROUND - 0.2)))
    for player, colour in zip((state.left, state.right), _COLOURS, strict=True):
        slime = _slime(player, ball, colour)
        court.blit(slime, slime.get_rect(midbottom=_at(player.x, player.y)))
    court.blit(_ball(), _ball().get_rect(center=_at(ball.x, ball.y)))

    points = int(state.info.left_points), int(state.info.right_points)
    for side, won, colour in zip((-1, 1), points, _COLOURS, strict=True):
        canvas.write(court, str(won), _at(4 * side, 19.5), size=52, colour=colour, anchor="center")
    heading = f"first to {state.points}"
    if state.status == Status.RUNNING:
        seconds = math.ceil((state.max_steps - state.info.steps) * rules.TICK)
        return canvas.framed(court, heading, f"{seconds} s")
    if points[0] == points[1]:
        return canvas.framed(court, heading, "a draw", canvas.GOLD)
    winner = int(points[1] > points[0])
    return canvas.framed(court, heading, f"{names[winner]} wins", _COLOURS[winner])


def _at(x: float, y: float, scale: int = 1) -> tuple[int, int]:
    return round((x + rules.WALL) * _UNIT * scale), round((_HEIGHT - y * _UNIT) * scale)


@cache
def _backdrop() -> pygame.Surface:
    """It stands still, so that animations compress well."""
    scale, unit = _OVERSAMPLING, _OVERSAMPLING * _UNIT
    large = canvas.blank(scale * _WIDTH, scale * _HEIGHT)

    def fill_below(y: float, colour: Colour) -> None:
        large.fill(colour, (_at(-rules.WALL, y, scale), large.size))

    for band in range(10):
        fill_below(22 - 1.8 * band, canvas.blend(_NIGHT, _DUSK, (band / 9) ** 1.6))
    for star in range(1, 26):
        place = star * 761 % large.width, star**2 * 47 % (9 * unit)
        pygame.draw.circle(large, (150, 160, 196), place, scale)
    pygame.draw.circle(large, _MOON, _at(-19, 18, scale), 1.6 * unit)
    fill_below(4.4, _SEA)
    fill_below(rules.GROUND, _SAND)
    left, top = _at(-rules.FENCE_RADIUS, rules.FENCE_TOP + rules.FENCE_RADIUS, scale)
    fence = left, top, unit, _at(0, rules.GROUND, scale)[1] - top
    corners = dict.fromkeys(("border_top_left_radius", "border_top_right_radius"), unit // 2)
    pygame.draw.rect(large, _FENCE, fence, **corners)
    return canvas.scaled(large, (_WIDTH, _HEIGHT))


def _slime(player: Body, ball: Body, colour: Colour) -> pygame.Surface:
    """It faces the fence, and its eye follows the ball."""
    radius = round(rules.PLAYER_RADIUS * _UNIT) * _OVERSAMPLING
    sheet = pygame.Surface((2 * radius, radius), pygame.SRCALPHA)
    sheet.fill((*colour, 0))
    pygame.draw.circle(sheet, colour, (radius, radius), radius)
    eye = pygame.Vector2(1 - math.copysign(0.42, player.x), 0.48) * radius
    gaze = pygame.Vector2(0.12 * radius, 0).rotate_rad(
        math.atan2(player.y + 0.8 - ball.y, ball.x - player.x)
    )
    pygame.draw.circle(sheet, _WHITE, eye, 0.26 * radius)
    pygame.draw.circle(sheet, _NIGHT, eye + gaze, 0.13 * radius)
    return canvas.scaled(sheet, (sheet.width // _OVERSAMPLING, sheet.height // _OVERSAMPLING))


@cache
def _ball() -> pygame.Surface:
    side = round(2 * rules.BALL_RADIUS * _UNIT)
    radius = side * _OVERSAMPLING
    sheet = pygame.Surface((2 * radius, 2 * radius), pygame.SRCALPHA)
    sheet.fill((*canvas.GOLD, 0))
    pygame.draw.circle(sheet, canvas.GOLD, (radius, radius), radius)
    pygame.draw.circle(sheet, (255, 240, 190), (0.7 * radius, 0.65 * radius), 0.3 * radius)
    return canvas.scaled(sheet, (side, side))
