"""Gathering what a page shows, and keeping it small enough to send."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

import jinja2

from neuroevo.logs import layout
from neuroevo.playing.actor import Actor, actors_of
from neuroevo.playing.seated.agent import SeatedAgent
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Scene
from neuroevo.protocol.files import write_whole
from neuroevo.runs.loading import find_checkpoint, load_checkpoint
from neuroevo.tools.exporting import source
from neuroevo.tools.exporting.blueprint import Blueprint
from neuroevo.viewing.history.dashboard import Metrics, metrics_so_far
from neuroevo.viewing.history.timelapse import milestones_of
from neuroevo.viewing.page import figures
from neuroevo.viewing.page.clips import Clip, Limits, clip_of
from neuroevo_envs import canvas
from neuroevo_envs.core.errors import InputError

MAX_BYTES = 5_000_000

# Base64 adds a third, so the videos leave over 2 MB for the rest.
_OF_THE_AGENT, _OF_A_CHAMPION = Limits(24, 720, 1_000_000), Limits(8, 400, 140_000)
_CHAMPIONS, _GAMES_TO_PICK_FROM = 6, 15
_MAX_GENES_AS_CODE = 500_000
_SUFFIXES = (".py", ".js", ".h")


class Part(NamedTuple):
    """What the page shows of one policy."""

    actor: Actor
    summary: str = ""
    drawing: figures.Drawing | None = None
    code: dict[str, str] | None = None
    """By file name. It is empty if it would not fit, and None if the policy has none."""


@dataclass(frozen=True)
class Origin:
    """Where an agent came from."""

    checkpoint: str
    """A file, a run folder or a shipped name."""
    trust: bool
    load: Callable[[Path], Any]
    """Opens another checkpoint of its run, as it was opened itself."""

    @property
    def run(self) -> Path | None:
        file = find_checkpoint(self.checkpoint)
        is_in_run = file.name in (layout.BEST, layout.LAST)
        return file.parent if is_in_run and file.with_name(layout.METRICS).is_file() else None

    @property
    def name(self) -> str:
        """With no more of the path, which is not for others to see."""
        file = find_checkpoint(self.checkpoint).resolve()
        return file.parent.name if file.name in (layout.BEST, layout.LAST) else file.stem

    def champions(self) -> dict[int, Any]:
        """By generation, a few that lead up to the run's best. One alone would show no change."""
        run = self.run
        has_best = run is not None and (run / layout.BEST).is_file()
        files = milestones_of(run, None, self.trust, _CHAMPIONS) if run and has_best else {}
        return {n: self.load(file) for n, file in files.items()} if len(files) > 1 else {}


def export_page(agent: Any, path: Path, origin: Origin, seed: int | None = None) -> None:
    """All its videos show the game of `seed`. By default that is a typical one of the agent's."""
    source.check_replaceable(path)
    saved = load_checkpoint(origin.checkpoint, origin.trust)
    metrics = metrics_so_far(origin.run) if origin.run else {}
    game, champions = _clips(agent, origin.champions(), seed) if agent.task.can_draw else (None, {})
    render = partial(
        _template().render,
        name=origin.name,
        env=agent.task.id,
        description=saved.experiment.description,
        game=game,
        verdict=agent.verdict(),
        facts=_facts(saved, metrics),
        plays_itself=_has_rivals(agent),
        champions=champions,
        charts=figures.charts(metrics) if metrics else {},
    )
    parts = list(map(_part, actors_of(agent)))
    without_code = [each._replace(code=each.code and {}) for each in parts]
    bare = [each._replace(drawing=None) for each in without_code]
    for shown in (parts, without_code, bare):
        if len(page := render(parts=shown).encode(errors="replace")) < MAX_BYTES:
            return write_whole(path, page)
    raise InputError(f"its page would take {len(page):,} bytes, and the limit is {MAX_BYTES:,}")


def _has_rivals(agent: Any) -> bool:
    return isinstance(agent, SeatedAgent) and len(agent.sides) > 1


def _typical_seed(agent: Any) -> int:
    """That of the median score among a few games, since any fixed one may be a fluke."""
    scores = agent.evaluate(_GAMES_TO_PICK_FROM).scores
    return int(scores.index(median_low(scores)))


def _clips(agent: Any, champions: dict[int, Any], seed: int | None) -> tuple[Clip, dict[int, Clip]]:
    """An agent from self-play meets itself."""
    if seed is None:
        seed = 0 if _has_rivals(agent) else _typical_seed(agent)

    def scenes(player: Any) -> tuple[Scene, Scene]:
        rival = {"against": player} if _has_rivals(player) else {}
        return player.replay(seed, **rival), player.replay(seed, **rival)

    own = scenes(agent)  # while these live, a foreign env's replays share one drawing process
    earlier = {n: clip_of(*scenes(each), _OF_A_CHAMPION) for n, each in champions.items()}
    return clip_of(*own, _OF_THE_AGENT), earlier


def _facts(saved: Checkpoint, metrics: Metrics) -> dict[str, str]:
    """Of the whole run, or else of its part that made this checkpoint."""
    last = {name: values[-1] for name, values in metrics.items()}
    counts = {
        "generations": last["generation"] + 1 if last else saved.generation,
        "steps played": last.get("env_steps", 0),
        "seconds of training": last.get("seconds", saved.seconds),
    }
    return {name: canvas.figure(value) for name, value in counts.items() if value > 0}


def _part(actor: Actor) -> Part:
    part = Part(actor, drawing=figures.drawing_of(actor))
    with suppress(InputError):  # the policy has no source code
        plan = Blueprint.of(actor)
        part = part._replace(summary=plan.summary, code={})
        if actor.mixture.genomes.numel() <= _MAX_GENES_AS_CODE:
            stem = re.sub(r"\W", "_", "_".join(["agent", *actor.seats[:1]]))
            names = [stem + suffix for suffix in _SUFFIXES]
            part = part._replace(code={name: source.source_code(plan, name) for name in names})
    return part


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"data_url": _data_url, "figure": canvas.figure}
    known = {"signature": source.SIGNATURE, "languages": source.LANGUAGES}
    return templates.get_template("page.html.jinja", globals=known | {"colours": figures.COLOURS})


def _data_url(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
