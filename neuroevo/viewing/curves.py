"""Learning curves from metrics.csv."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from neuroevo.runs.files import replacing
from neuroevo.runs.metrics import read_metrics
from neuroevo_envs.errors import InputError, choose

Metrics = Mapping[str, NDArray[np.float64]]

_PANELS = {
    "score": ("best_score", "score_max", "score_mean"),
    "fitness": ("fitness_max", "fitness_mean", "fitness_min"),
}
_LABELS = {
    "best_score": "best on validation seeds",
    "score_max": "best of the generation",
    "score_mean": "mean of the generation",
    "fitness_max": "best",
    "fitness_mean": "mean",
    "fitness_min": "worst",
}
_AXES = ("generation", "env_steps", "seconds")
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_SMOOTHED_POINTS = 100


def draw(paths: Sequence[Path], x: str = "generation", columns: Sequence[str] = ()) -> Figure:
    """One run gets its related curves together. Several get a panel for each curve."""
    if not paths:
        raise InputError("name at least one run folder")
    runs = {str(path): read_metrics(path) for path in paths}
    shared = [
        name for name in next(iter(runs.values())) if all(name in run for run in runs.values())
    ]
    x = choose(x, shared, "column")
    panels = _panels([choose(name, shared, "column") for name in columns], shared, len(runs))
    figure = Figure(figsize=(5.5 * len(panels), 4.2), dpi=110, layout="constrained")
    for axes, (title, names) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for run, metrics in runs.items():
            for name in names:
                _curve(
                    axes,
                    metrics[x],
                    metrics[name],
                    run if len(runs) > 1 else _LABELS.get(name, name),
                )
        _finish(axes, x, title, np.concat([run[name] for run in runs.values() for name in names]))
    if len(runs) == 1:
        figure.suptitle(str(paths[0]), parse_math=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    choose(path.suffix, _SUFFIXES, "kind of file")
    with replacing(path) as partial:
        figure.savefig(partial)


def show(figure: Figure) -> None:
    # pygame is here already, while matplotlib's own windows need a toolkit that may not be.
    from neuroevo.viewing import playback
    from neuroevo_envs import canvas

    playback.require_display("Write a file with --out curves.png")
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    playback.show_still("neuroevo: curves", canvas.pygame.image.frombytes(pixels, size, "RGBA"))


def _panels(asked: list[str], shared: list[str], runs: int) -> dict[str, Sequence[str]]:
    if asked:
        return {name: [name] for name in asked}
    if not all(name in shared for names in _PANELS.values() for name in names):
        return {name: [name] for name in [name for name in shared if name not in _AXES][:3]}
    if runs > 1:
        return {f"score, {_LABELS[name]}": [name] for name in ("best_score", "score_mean")}
    return dict(_PANELS)


def _curve(axes: Axes, x: NDArray[np.float64], y: NDArray[np.float64], label: str) -> None:
    """A running mean over the faint raw values, unless the curve is short or only rises."""
    window = len(y) // _SMOOTHED_POINTS
    if window < 2 or (np.diff(y) >= 0).all():
        axes.plot(x, y, label=label, marker="o" if len(y) == 1 else None)
        return
    (raw,) = axes.plot(x, y, alpha=0.2, linewidth=0.7)
    smooth_x, smooth_y = (np.convolve(v, np.full(window, 1 / window), "valid") for v in (x, y))
    axes.plot(smooth_x, smooth_y, color=raw.get_color(), label=label)


def _finish(axes: Axes, x: str, title: str, values: NDArray[np.float64]) -> None:
    axes.set(xlabel=x.replace("_", " "), ylabel=title.replace("_", " "))
    if title == "fitness" and np.nanmin(values) >= 0 and np.nanmax(values) > 10_000:
        axes.set_yscale("symlog")  # a formula with powers spans many decades
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    for text in axes.legend(frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)
