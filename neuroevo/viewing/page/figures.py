"""The page's learning curves and networks."""

import io
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from neuroevo.playing.actor import Actor
from neuroevo.playing.diagram.drawing import shares_of
from neuroevo.playing.diagram.placing import FIELD, lay_out, strongest
from neuroevo.playing.names import input_names, score_names
from neuroevo.plots import curves
from neuroevo_envs import canvas

COLOURS = {
    name: "#{:02x}{:02x}{:02x}".format(*getattr(canvas, name.upper()))
    for name in ("background", "text", "muted", "gold", "blue", "red")
}
"""Those of the games' pictures."""

_DARK = {
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor"), COLOURS["muted"]),
    **dict.fromkeys(("xtick.color", "ytick.color"), COLOURS["muted"]),
    "text.color": COLOURS["text"],
}
_MAX_NODES, _MAX_NAMED, _MAX_NAME = 1000, 48, 26
_LINE, _LETTER, _FIELD_WIDTH, _MARGIN = 17, 7.5, 230, 18
"""In the units of the drawing, whose text is 13 high."""


def charts(metrics: curves.Metrics) -> dict[str, bytes]:
    """By title, each panel that `plot` would draw, as a PNG that is legible on a phone."""
    found, colours = {}, [COLOURS[name] for name in ("gold", "blue", "muted")]
    with matplotlib.rc_context(_DARK):  # type: ignore[arg-type]
        for title, names in curves.panels_for(list(metrics)).items():
            figure, png = Figure(figsize=(4.2, 3), layout="constrained"), io.BytesIO()
            curves.draw_panel(
                figure.add_subplot(), {"": [metrics]}, "generation", title, names, colours
            )
            figure.savefig(png, format="png", dpi=200, transparent=True)
            found[title] = png.getvalue()
    return found


class Edge(NamedTuple):
    path: str
    """In SVG's notation."""
    weight: float
    share: float
    """Its size among the weights, from 0 to 1."""
    is_delayed: bool


class Node(NamedTuple):
    x: float
    y: float
    radius: float
    name: str


class Drawing(NamedTuple):
    width: float
    height: float
    inputs: list[Node]
    outputs: list[Node]
    hidden: list[Node]
    edges: list[Edge]
    weights: int
    """How many the network has. Only the largest are edges."""


def drawing_of(actor: Actor) -> Drawing | None:
    """None for a policy that is no network, or too large a one."""
    wiring = actor.policy.wiring(actor.genome)
    if wiring is None or wiring.nodes > _MAX_NODES:
        return None
    inputs = _labels(input_names(actor.task, wiring.inputs))
    outputs = _labels(
        ["a move's rating"]
        if wiring.rates_one_move
        else score_names(actor.task, actor.action_names)
    )
    left, right = (_MARGIN + _LETTER * max(map(len, names)) for names in (inputs, outputs))

    places, radii = lay_out(wiring)
    lines = max(sum(map(bool, names)) for names in (inputs, outputs))
    places -= FIELD.left, places[:, 1].min()
    places *= _FIELD_WIDTH / FIELD.width, max(lines * _LINE / FIELD.height, 1)
    places += left, 2 * _MARGIN
    names = [*inputs, *outputs, *[""] * wiring.hidden]
    nodes = list(map(Node, *places.round(1).T.tolist(), radii.round(1).tolist(), names))

    shown = strongest(wiring)[::-1]  # the largest go on top
    weights, ends = (
        wiring.weights[shown],
        zip(wiring.sources[shown], wiring.targets[shown], strict=True),
    )
    is_delayed = wiring.is_delayed[shown].tolist()
    paths = [_path(nodes[a], nodes[b], late) for (a, b), late in zip(ends, is_delayed, strict=True)]
    edges = list(map(Edge, paths, weights.tolist(), shares_of(np.abs(weights)), is_delayed))
    size = left + _FIELD_WIDTH + right, places[:, 1].max() + _MARGIN
    hidden_at = wiring.inputs + wiring.outputs
    groups = nodes[: wiring.inputs], nodes[wiring.inputs : hidden_at], nodes[hidden_at:]
    return Drawing(*size, *groups, edges, len(wiring.weights))


def _labels(names: list[str]) -> list[str]:
    """Blank, if there are too many to read."""
    if len(names) > _MAX_NAMED:
        return [""] * len(names)
    return [name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 1]}…" for name in names]


def _path(start: Node, end: Node, is_delayed: bool) -> str:
    """Straight, or for a delayed edge an arc. That of a node to itself is a loop."""
    across, down = end.x - start.x, end.y - start.y
    if start is end:
        shape = "c-26 -34 26 -34 0 0"
    elif is_delayed:
        shape = f"q{across / 2 + down / 4:.1f} {down / 2 - across / 4:.1f} {across:.1f} {down:.1f}"
    else:
        shape = f"l{across:.1f} {down:.1f}"
    return f"M{start.x} {start.y}{shape}"
