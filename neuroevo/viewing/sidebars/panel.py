"""A sidebar with what the policy sees, and how it rates each move."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.playing.names import score_names
from neuroevo.viewing.sidebars.scene import Moment, OwnReplay
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError

_WIDTH, _LABELS_WIDTH, _LINE, _TEXT_SIZE = 400, 164, 18, 19
_MAP_HEIGHT = 130
_MAX_RATINGS = 32


class Panel:
    def __init__(self, replay: OwnReplay) -> None:
        if replay.agent.policy.actions.size > _MAX_RATINGS:
            raise InputError(
                f"--panel needs an agent that picks among {_MAX_RATINGS} moves at most. Try "
                "--network"
            )
        self._replay, self._game = replay, replay.task.game
        self._score_names = score_names(replay.task, replay.action_names())
        self._observation_names = self._game.observation_names() if self._game else ()

    def draw(self, moment: Moment) -> pygame.Surface:
        ratings, seen = self._ratings(moment), self._observation(moment)
        picture = canvas.blank(_WIDTH + canvas.MARGIN, ratings.height + seen.height + canvas.MARGIN)
        picture.blit(ratings)
        picture.blit(seen, (0, ratings.height))
        return picture

    def _ratings(self, moment: Moment) -> pygame.Surface:
        ratings = np.nan_to_num(moment.scores)
        shares = (ratings - ratings.min()) / (np.ptp(ratings) or 1)
        section = _section("How it rates each move", len(ratings) * _LINE)
        for line, name in enumerate(self._score_names):
            colour = canvas.GOLD if line in moment.chosen else canvas.MUTED
            bar = _line(section, line, name, colour)
            text, edge = f"{ratings[line]:.2f}", (bar.right, bar.centery)
            canvas.write(section, text, edge, size=_TEXT_SIZE, colour=colour, anchor="midright")
            bar.width = 3 + int((bar.width - 60) * shares[line])
            pygame.draw.rect(section, colour, bar.inflate(0, -6), border_radius=3)
        return section

    def _observation(self, moment: Moment) -> pygame.Surface:
        if own := self._game and self._game.draw_observation(self._replay.observation):
            section = _section("What it sees", own.height)
            section.blit(own, (0, canvas.HEADER))
            return section
        values, names = moment.observation.numpy().astype(float), self._observation_names
        if not names and values.ndim <= 1 and values.size <= _MAX_RATINGS:
            return _table([f"input {n}" for n in range(values.size)], values.reshape(-1, 1), ())
        if values.shape[-1:] == (len(names),) and values.ndim <= 2:
            is_by_move = values.shape[:-1] == (len(self._score_names),)
            headings = tuple(self._score_names) if is_by_move else ()
            return _table(list(names), np.atleast_2d(values).T, headings)
        return _map(values)


def _section(title: str, height: int) -> pygame.Surface:
    section = canvas.blank(_WIDTH, canvas.HEADER + height)
    canvas.write(section, title, (0, canvas.HEADER / 2))
    return section


def _line(section: pygame.Surface, line: int, label: str, colour: canvas.Colour) -> pygame.Rect:
    """Write a line's label, and return the room beside it."""
    room = pygame.Rect(_LABELS_WIDTH, canvas.HEADER + line * _LINE, _WIDTH - _LABELS_WIDTH, _LINE)
    canvas.write(section, label, (0, room.centery), size=_TEXT_SIZE, colour=colour)
    return room


def _table(names: list[str], values: NDArray[Any], headings: tuple[str, ...]) -> pygame.Surface:
    section = _section("What it sees", len(names) * _LINE)
    width = (_WIDTH - _LABELS_WIDTH) // values.shape[1]
    for column, heading in enumerate(headings):
        centre = (_LABELS_WIDTH + (column + 0.5) * width, canvas.HEADER * 0.7)
        canvas.write(
            section, heading, centre, size=_TEXT_SIZE, colour=canvas.MUTED, anchor="center"
        )
    for line, (name, row) in enumerate(zip(names, values, strict=True)):
        room = _line(section, line, name, canvas.MUTED)
        for column, value in enumerate(row):
            cell = pygame.Rect(room.x + column * width, room.y, width - 2, _LINE - 2)
            pygame.draw.rect(section, _shade(value), cell, border_radius=3)
            canvas.write(
                section,
                f"{round(value, 2) + 0:g}",
                cell.center,
                size=_TEXT_SIZE - 2,
                anchor="center",
            )
    return section


def _map(values: NDArray[Any]) -> pygame.Surface:
    """An observation without names, as its planes side by side."""
    planes = np.atleast_2d(values).reshape(-1, *np.atleast_2d(values).shape[-2:])
    section = _section("What it sees", _MAP_HEIGHT)
    for index, plane in enumerate(planes):
        image = canvas.from_pixels(
            np.array([[_shade(value) for value in row] for row in plane], np.uint8)
        )
        room = pygame.Rect(
            index * _WIDTH // len(planes),
            canvas.HEADER,
            max(_WIDTH // len(planes) - 4, 1),
            _MAP_HEIGHT,
        )
        place = image.get_rect().fit(room)
        section.blit(pygame.transform.scale(image, place.size), place)
    return section


def _shade(value: float) -> canvas.Colour:
    return canvas.blend(
        canvas.TILES[0], canvas.BLUE if value > 0 else canvas.RED, 0.6 * min(abs(value), 1)
    )
