"""Racing's picture: a track from above, with one car, a whole field, or a person and a rival."""

import cmath
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs import canvas
from neuroevo_envs.canvas import Colour, pygame
from neuroevo_envs.game import State, Status
from neuroevo_envs.racing.rules import HALF_LENGTH, HALF_WIDTH, RAY_TURNS, REACH

Edges = Sequence[NDArray[np.complex128]]

_WIDTH, _HEIGHT = 600, 460
_VERGE = 5.0
"""Metres of grass that show around the road."""
_OVERSAMPLING, _CAR_ANGLES = 3, 120
_SMALLEST_CAR, _LARGEST_CAR = 3.4, 8.0
"""Pixels to a metre. On a long track a car is drawn larger than it is, or it would be a dot."""
_GRASS, _MOWN = (34, 74, 52), (38, 81, 57)
_TREE, _LIT = (22, 54, 40), (30, 68, 46)
_ASPHALT, _GRAVEL, _LINE, _KERB = (52, 57, 68), (28, 58, 44), (214, 220, 228), (222, 74, 74)
_WRECK: Colour = (112, 118, 132)
_KERB_TURN, _KERB_SPAN = 0.4, 7
"""An edge gets a kerb where it turns by these radians, from so many metres back to as many on."""


def draw_field(edges: Edges, states: Sequence[State]) -> pygame.Surface:
    """The leader is gold, and shows its rays. A car that is out stays where it stopped."""
    view, places = _view_of(edges, states[0]), range(len(states))
    leader = max(places, key=lambda at: (not _is_out(states[at]), states[at].info.score))
    board = view.backdrop.copy()
    for place in sorted(places, key=lambda at: (at == leader, not _is_out(states[at]))):
        state, colour = states[place], canvas.colour_for(place + 1)
        if place == leader:
            _draw_rays(board, view, state)
            colour = canvas.GOLD
        if _is_out(state):
            colour = _WRECK if len(states) > 1 else canvas.RED
        _draw_car(board, view, state, colour)
    return canvas.framed(board, _lap_of(states[leader]), *_news_of(states[leader]))


def draw_duel(edges: Edges, yours: State, theirs: State) -> pygame.Surface:
    view = _view_of(edges, yours)
    board = view.backdrop.copy()
    for state, name, colour, rise in (
        (theirs, "agent", canvas.BLUE, 19),
        (yours, "you", canvas.GOLD, -19),
    ):
        _draw_car(board, view, state, canvas.RED if _is_out(state) else colour)
        place = view.pixel(complex(state.x, state.y)) + pygame.Vector2(0, rise)
        canvas.write(board, name, (place.x, place.y), size=20, colour=colour, anchor="center")
    news = _news_of(yours)
    if yours.info.won:
        is_first = not theirs.info.won or yours.info.speed > theirs.info.speed
        news = f"{news[0]}: {'you win' if is_first else 'the agent wins'}", news[1]
    return canvas.framed(board, _lap_of(yours), *news)


def _is_out(state: State) -> bool:
    return bool(state.status != Status.RUNNING and not state.info.won)


def _lap_of(state: State) -> str:
    return f"lap {state.info.laps:.2f} of {state.laps}"


def _news_of(state: State) -> tuple[str, Colour]:
    if state.info.won:
        return f"finished in {state.length * state.laps / state.info.speed:.1f} s", canvas.GOLD
    if _is_out(state):
        return "crashed" if state.info.crashed else "too slow", canvas.RED
    return f"{3.6 * state.speed:.0f} km/h", canvas.MUTED


class _View:
    """A track, fitted to the picture. `start` is a point, and the way that cars leave it."""

    def __init__(self, edges: Edges, start: tuple[complex, float]) -> None:
        points = np.concatenate(edges)
        low = complex(points.real.min(), points.imag.min())
        size = complex(np.ptp(points.real), np.ptp(points.imag))
        self.scale = min(_WIDTH / (size.real + 2 * _VERGE), _HEIGHT / (size.imag + 2 * _VERGE))
        self._centre = low + size / 2
        self.backdrop = canvas.scaled(self._scenery(edges, *start), (_WIDTH, _HEIGHT))

    def pixel(self, point: complex) -> pygame.Vector2:
        place = (point - self._centre) * self.scale
        return pygame.Vector2(place.real + _WIDTH / 2, place.imag + _HEIGHT / 2)

    def _large(self, points: Sequence[complex] | NDArray[np.complex128]) -> list[pygame.Vector2]:
        return [self.pixel(point) * _OVERSAMPLING for point in points]

    def _scenery(self, edges: Edges, start: complex, heading: float) -> pygame.Surface:
        """It stands still, so that animations compress well."""
        metre, rims = self.scale * _OVERSAMPLING, [_rounded(edge) for edge in edges]
        grass = canvas.blank(_WIDTH * _OVERSAMPLING, _HEIGHT * _OVERSAMPLING, _GRASS)
        for left in range(0, grass.width, 200):
            grass.fill(_MOWN, (left, 0, 100, grass.height))
        road = pygame.Surface(grass.size, pygame.SRCALPHA)
        for depth, rim in enumerate(sorted(rims, key=_area, reverse=True)):
            pygame.draw.polygon(road, (0, 0, 0, 0) if depth else _ASPHALT, self._large(rim))
        points = np.concatenate(rims)
        for centre in self._large(points):
            pygame.draw.circle(grass, _GRAVEL, centre, 2.2 * metre)
        self._plant_trees(grass, points)
        for rim in rims:
            self._line(grass, rim, metre)
        grass.blit(road)
        forward = cmath.exp(1j * heading)
        for column in range(-40, 40):
            for row in range(2):
                corners = 1.2 * (np.array([0, 1, 1 + 1j, 1j]) + row - 1 + 1j * column)
                square = self._large(start + forward * corners)
                if _is_near(start, start + forward * corners.mean(), points):
                    pygame.draw.polygon(
                        grass, _LINE if (row + column) % 2 else canvas.BACKGROUND, square
                    )
        return grass

    def _line(self, grass: pygame.Surface, rim: NDArray[np.complex128], metre: float) -> None:
        """White along the straights, and a kerb in the corners. The road then covers half."""
        way = np.roll(rim, -_KERB_SPAN) - rim
        is_bent = abs(np.angle(way * np.roll(way, _KERB_SPAN).conj())) > _KERB_TURN
        aside = 1j * (np.roll(rim, -1) - np.roll(rim, 1)) / 2
        for at in range(len(rim)):
            width, ends = 1.0 if is_bent[at] else 0.4, [at - 1, at]
            strip = [*(rim + width * aside)[ends], *(rim - width * aside)[ends[::-1]]]
            colour = _KERB if is_bent[at] and at // 2 % 2 else _LINE
            pygame.draw.polygon(grass, colour, self._large(strip))

    def _plant_trees(self, grass: pygame.Surface, edge: NDArray[np.complex128]) -> None:
        """Those that land on the road are covered by it."""
        random = np.random.default_rng(0)
        places = (random.random((90, 2)) - 0.5) @ [_WIDTH, 1j * _HEIGHT] / self.scale
        for place, size in zip(places + self._centre, random.uniform(6, 12, 90), strict=True):
            if abs(edge - place).min() > 4 + size / self.scale:
                centre, radius = self.pixel(place) * _OVERSAMPLING, size * _OVERSAMPLING
                pygame.draw.circle(grass, _TREE, centre, radius)
                pygame.draw.circle(grass, _LIT, centre - pygame.Vector2(radius / 5), 0.6 * radius)


def _view_of(edges: Edges, state: State) -> _View:
    start = complex(state.start_x, state.start_y), float(state.start_heading)
    return _cached_view(tuple(edge.tobytes() for edge in edges), start)


@lru_cache(64)
def _cached_view(edges: tuple[bytes, ...], start: tuple[complex, float]) -> _View:
    return _View([np.frombuffer(edge, np.complex128) for edge in edges], start)


def _rounded(edge: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Points a metre apart, each averaged with its neighbours."""
    along = np.append(0, np.cumsum(abs(np.diff(edge))))
    points = np.interp(np.linspace(0, along[-1], max(round(along[-1]), 8), False), along, edge)
    return (np.roll(points, 1) + 2 * points + np.roll(points, -1)) / 4


def _area(rim: NDArray[np.complex128]) -> float:
    return float(abs((rim.conj() * np.roll(rim, 1)).imag.sum()) / 2)


def _is_near(start: complex, point: complex, edge: NDArray[np.complex128]) -> bool:
    """Whether the straight way from the start to a point meets no edge."""
    way = (edge - start) / (point - start)
    is_between = (way.real > 0) & (way.real < 1) & (abs(way.imag * abs(point - start)) < 0.6)
    return not is_between.any()


def _draw_rays(board: pygame.Surface, view: _View, state: State) -> None:
    car = complex(state.x, state.y)
    for turn, distance in zip(RAY_TURNS, state.rays, strict=True):
        end = view.pixel(car + turn * cmath.exp(1j * state.heading) * distance)
        pygame.draw.aaline(board, canvas.blend(_ASPHALT, canvas.GOLD, 0.6), view.pixel(car), end)
        if distance < REACH:
            pygame.draw.aacircle(board, canvas.GOLD, end, 2)


def _draw_car(board: pygame.Surface, view: _View, state: State, colour: Colour) -> None:
    angle = round(state.heading / cmath.tau * _CAR_ANGLES) % _CAR_ANGLES
    size = round(min(max(view.scale, _SMALLEST_CAR), _LARGEST_CAR), 1)
    is_braking = bool(state.throttle < 0 and state.status == Status.RUNNING)
    car = _car(colour, size, angle, is_braking)
    board.blit(car, car.get_rect(center=view.pixel(complex(state.x, state.y))))


@lru_cache(4096)
def _car(colour: Colour, pixels_a_metre: float, angle: int, is_braking: bool) -> pygame.Surface:
    side = 2 * round(3 * pixels_a_metre)
    sheet = pygame.Surface((side * _OVERSAMPLING,) * 2, pygame.SRCALPHA)
    sheet.fill((*canvas.BACKGROUND, 0))
    turn = cmath.exp(1j * cmath.tau * angle / _CAR_ANGLES) * pixels_a_metre * _OVERSAMPLING

    def part(shade: Colour, *right_half: tuple[float, float]) -> None:
        half = [complex(x * HALF_LENGTH, y * HALF_WIDTH) for x, y in right_half]
        points = (point * turn for point in [*half, *(p.conjugate() for p in half[::-1])])
        middle = sheet.width / 2
        pygame.draw.polygon(sheet, shade, [(middle + p.real, middle + p.imag) for p in points])

    part(canvas.BACKGROUND, (-1.12, 1.2), (0.8, 1.2), (1.14, 0.7))
    part(colour, (-1, 0.95), (0.75, 0.95), (1, 0.5))
    part(canvas.blend(colour, canvas.BACKGROUND, 0.8), (-0.05, 0.6), (0.35, 0.72))
    if is_braking:
        part((255, 48, 48), (-1.25, 0.95), (-0.85, 0.95))
    car = canvas.scaled(sheet, (side, side))
    car.set_alpha(150 if colour == _WRECK else 255)
    return car
