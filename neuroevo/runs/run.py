"""What `evolve` returns, and what a callback sees."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

from numpy.typing import NDArray

from neuroevo.engines import Compute
from neuroevo.logs.metrics import read_metrics
from neuroevo.playing.agent import Agent
from neuroevo.playing.evaluation import Evaluation
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Evolution
from neuroevo.protocol.experiment import Experiment, Findings
from neuroevo.text import html
from neuroevo.text.words import amount
from neuroevo_envs.core.errors import InputError


@dataclass(frozen=True, repr=False)
class Run:
    """A run as it stands after a generation."""

    path: Path
    last: Checkpoint
    compute: Compute
    engine: str
    env_steps: int
    metrics: dict[str, float]
    """Those of the last generation that this process played."""
    is_over: bool
    """Whether resuming would play no further generation."""

    @classmethod
    def of(
        cls,
        path: Path,
        last: Checkpoint,
        compute: Compute,
        evolution: Evolution,
        metrics: dict[str, float],
    ) -> Self:
        is_over = evolution.is_over or _is_complete(last, evolution.env_steps)
        return cls(
            path, last, compute, evolution.engine_name, evolution.env_steps, metrics, is_over
        )

    @property
    def experiment(self) -> Experiment:
        return self.last.experiment

    @property
    def generations(self) -> int:
        return self.last.generation

    @property
    def seconds(self) -> float:
        """Training time, without start-up and compilation."""
        return self.last.seconds

    @property
    def best_score(self) -> float:
        """The mean score of `best` on the validation seeds: minus infinity before there is one."""
        return -math.inf if self.last.agent is None else float(self.last.agent["score"])

    @property
    def is_at_a_limit(self) -> bool:
        """Whether it has reached its generations, its steps or its target."""
        return _is_complete(self.last.unconcluded(), self.env_steps)

    @property
    def findings(self) -> Findings:
        return self.experiment.findings(self.last.state or {})

    @property
    def history(self) -> dict[str, NDArray[Any]]:
        """The columns of metrics.csv up to this generation, as `pandas.DataFrame` takes them."""
        columns = read_metrics(self.path) if self.generations else {}
        return {
            name: values[columns["generation"] < self.generations].astype(
                int if name in ("generation", "env_steps") else float
            )
            for name, values in columns.items()
        }

    @property
    def members(self) -> dict[str, list[float]]:
        """What tells the agents of its archive or front apart, by column. `load` takes a row."""
        rows = [member["figures"] for member in self.last.members()]
        return {name: [row[name] for row in rows] for name in rows[0]}

    @cached_property
    def best(self) -> Agent:
        """The best on validation seeds. As in `load`, some worlds have a class of their own."""
        return cast(Agent, self.experiment.open(self.last.require_agent(), self.compute))

    @cached_property
    def other_envs(self) -> Mapping[str, Evaluation]:
        """How `best` does on fresh games of each other env that the run trains or validates on."""
        return self.experiment.evaluate_in_other_envs(self.last.require_agent(), self.compute)

    def __repr__(self) -> str:
        return (
            f"<Run {self.path}: {amount(self.generations, 'generation')}, "
            f"{self.env_steps:,} steps, best score {self.best_score:,.6g}>"
        )

    def _repr_html_(self) -> str:
        from neuroevo.plots import overview  # it loads matplotlib

        played = f"{amount(self.generations, 'generation')} and {self.env_steps:,} steps"
        facts = {
            "run": str(self.path),
            "played": f"{played}, in {self.seconds:,.1f} s on the {self.engine} engine"
            + ", and can go on" * (not self.is_over),
            "best score": f"{self.best_score:,.6g} on the validation seeds",
        }
        png = io.BytesIO()
        try:
            overview.with_curves(self.path, "generation", self.last).savefig(png, dpi=80)
        except InputError:  # it has no generation yet, or its folder is gone
            return html.table(facts)
        return html.table(facts) + html.image(png.getvalue(), "png", "learning curves")


def _is_complete(last: Checkpoint, env_steps: int) -> bool:
    """Whether the run has reached its generations, its steps or its target."""
    if last.agent is None:
        return False
    limits = last.experiment
    return (
        last.generation >= limits.generations
        or env_steps >= (limits.max_env_steps or math.inf)
        or (limits.target is not None and last.agent["score"] >= limits.target)
    )
