"""A network with its named inputs and actions, its weights, and each node's value if it plays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.playing.actor import Actor
from neuroevo.playing.diagram.placing import FIELD, lay_out, strongest
from neuroevo.playing.names import input_names, score_names
from neuroevo.playing.replay import Player
from neuroevo_envs import canvas
from neuroevo_envs.canvas import Colour, pygame
from neuroevo_envs.core.errors import InputError

Values = NDArray[np.float32] | None
"""Each node's, or None for a network at rest."""

_WIDTH, _HEIGHT = 560, 452
_OVERSAMPLING = 2
MAX_NODES = 4096
_MAX_NAMED = 32
_ARC = np.linspace(0, math.pi, 12)


class Diagram:
    def __init__(self, agent: Player | Actor, action_names: Sequence[str] = ()) -> None:
        policy = agent.policy
        wiring = policy.wiring(agent.genome)
        if wiring is None:
            raise InputError(
                f"--network cannot draw the policy {type(policy).__name__}. --panel shows what it "
                "sees and how it rates each move"
            )
        if wiring.nodes > MAX_NODES:
            raise InputError(
                f"--network draws {MAX_NODES:,} nodes at most, and this one has {wiring.nodes:,}"
            )
        self.wiring = wiring
        self.input_names = input_names(agent.task, wiring.inputs)
        self.score_names = score_names(agent.task, action_names)
        self.places, self._radii = lay_out(wiring)
        self._edges = strongest(wiring)
        self._paths = [self._path(edge) for edge in self._edges]
        sizes = np.abs(wiring.weights[self._edges])
        self._shares = shares_of(sizes)

    def draw(
        self,
        values: Values = None,
        chosen: Sequence[int] = (),
        rated: int = 0,
        readings: Values = None,
        decimals: Sequence[int] = (),
    ) -> pygame.Surface:
        """The `chosen` outputs get a ring. `rated` is the move that a rater has in hand.

        `readings` are written by the names of the inputs and outputs, in place of their `values`.
        `decimals` are the inputs', if two are too few.
        """
        wiring = self.wiring
        large = canvas.blank(_WIDTH * _OVERSAMPLING, _HEIGHT * _OVERSAMPLING)
        self._draw_edges(large, values)
        for node, value in enumerate(np.zeros(wiring.nodes) if values is None else values):
            centre, radius = self.places[node] * _OVERSAMPLING, self._radii[node] * _OVERSAMPLING
            is_chosen = node - wiring.inputs in chosen
            rim = canvas.GOLD if is_chosen else canvas.MUTED
            pygame.draw.circle(large, rim, tuple(centre), radius + (6 if is_chosen else radius / 8))
            pygame.draw.circle(large, _shade(value, min(abs(value), 1)), tuple(centre), radius)
        picture = canvas.scaled(large, (_WIDTH, _HEIGHT))
        readings = values if readings is None else readings
        self._label_inputs(picture, readings, decimals or [2] * wiring.inputs)
        self._label_outputs(picture, readings, chosen, rated)
        self._explain(picture, is_playing=values is not None)
        return picture

    def still(self) -> NDArray[np.uint8]:
        """The network at rest, as pixels [height, width, 3] that can stand alone."""
        return canvas.pixels(canvas.beside(canvas.blank(canvas.MARGIN, 1), self.draw()))

    def _draw_edges(self, large: pygame.Surface, values: Values) -> None:
        """The brightest go on top."""
        weights = self.wiring.weights[self._edges]
        signals = np.abs(
            weights * (1 if values is None else values[self.wiring.sources[self._edges]])
        )
        glows = 0.22 + 0.7 * np.sqrt(shares_of(signals))
        thickest = 6 if len(weights) < 60 else 2
        for edge in glows.argsort():
            colour, width = _shade(weights[edge], glows[edge]), self._shares[edge] * thickest
            pygame.draw.lines(large, colour, False, self._paths[edge], round(width) + 1)

    def _path(self, edge: int) -> list[list[float]]:
        """Straight, or for a delayed edge an arc. That of a node to itself is a small loop."""
        wiring = self.wiring
        start, end = self.places[[wiring.sources[edge], wiring.targets[edge]]]
        points = np.array([start, end])
        if wiring.sources[edge] == wiring.targets[edge]:
            out, across = 1 - np.cos(2 * _ARC), np.sin(2 * _ARC)
            is_output = wiring.targets[edge] < wiring.inputs + wiring.outputs  # named on its right
            points = start + 12 * np.column_stack([across, -out] if is_output else [out, across])
        elif wiring.is_delayed[edge]:
            along, length = end - start, np.linalg.norm(end - start)
            bulge = np.array([along[1], -along[0]]) / length * min(14 + length / 8, 40)
            points = start + np.outer(0.5 - np.cos(_ARC) / 2, along) + np.outer(np.sin(_ARC), bulge)
        path: list[list[float]] = (points * _OVERSAMPLING).tolist()
        return path

    def _label_inputs(
        self, picture: pygame.Surface, values: Values, decimals: Sequence[int]
    ) -> None:
        count = self.wiring.inputs
        for node in range(count if count <= _MAX_NAMED else 0):
            y, size = self.places[node, 1], _text_size(count)
            style: dict[str, Any] = {"size": size, "anchor": "midright"}
            name, right = self.input_names[node], FIELD.left - 15
            if values is not None:
                text = f"{values[node]:.{decimals[node]}f}"
                written = canvas.write(picture, text, (right, y), room=70, **style)
                right -= max(written.width + 6, 39)
            canvas.write(picture, name, (right, y), colour=canvas.MUTED, room=right - 2, **style)

    def _label_outputs(
        self, picture: pygame.Surface, values: Values, chosen: Sequence[int], rated: int
    ) -> None:
        wiring, names = self.wiring, self.score_names
        if wiring.rates_one_move:
            names = ["a move's rating" if values is None else f"rating of {names[rated]}"]
        for output in range(wiring.outputs if wiring.outputs <= _MAX_NAMED else 0):
            node, left = wiring.inputs + output, FIELD.right + 18
            canvas.write(
                picture,
                names[output] + ("" if values is None else f":  {values[node]:.2f}"),
                (left, self.places[node, 1]),
                size=_text_size(wiring.outputs),
                colour=canvas.GOLD if output in chosen else canvas.MUTED,
                room=_WIDTH - left - 4,
            )

    def _explain(self, picture: pygame.Surface, *, is_playing: bool) -> None:
        wiring, middle = self.wiring, canvas.HEADER / 2
        canvas.write(picture, "Its network", (0, middle))
        count = f"{len(wiring.weights):,} weights"
        if len(self._edges) < len(wiring.weights):
            count = f"the {len(self._edges)} largest of {count}"
        sizes = f"{wiring.inputs:,} inputs, {wiring.hidden:,} hidden, {count}"
        edge = _WIDTH - canvas.MARGIN, middle
        canvas.write(picture, sizes, edge, size=18, colour=canvas.MUTED, anchor="midright")
        key = "thick: a large weight" + "    bright: active now" * is_playing
        key += "    curved: memory" * bool(wiring.is_delayed.any())
        left = 0
        for text, colour in (("positive", canvas.BLUE), ("negative", canvas.RED), (key, None)):
            corner = left, _HEIGHT - 22
            written = canvas.write(picture, text, corner, size=18, colour=colour or canvas.MUTED)
            left = written.right + 14


def shares_of(sizes: NDArray[Any]) -> NDArray[np.float64]:
    """From 0 to 1. The top twentieth are all 1, so that an outlier does not dim the rest."""
    top = np.quantile(sizes, 0.95, method="higher") if sizes.any() else 1
    shares: NDArray[np.float64] = np.minimum(sizes / (top or sizes.max()), 1)
    return shares


def _text_size(lines: int) -> int:
    return min(19, round(1.4 * FIELD.height / lines))


def _shade(value: float, strength: float) -> Colour:
    return canvas.blend(canvas.BACKGROUND, canvas.BLUE if value > 0 else canvas.RED, strength)
