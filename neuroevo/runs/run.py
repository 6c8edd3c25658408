"""What `evolve` returns, and what a callback sees."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Self, cast

from numpy.typing import NDArray
from typing_extensions import TypeVar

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

Best = TypeVar("Best", default=Agent, covariant=True)


@dataclass(frozen=True, repr=False)
class Run(Generic[Best]):
    """A run as it stands after a generation. `evolve` returns one, and a callback gets one.

    In a notebook, it shows as a summary with its learning curves.

    Attributes:
        path: The run's folder.
        last: The checkpoint that a resume would start from.
        compute: The device and the number of threads that it was given.
        engine: The name of the engine that played, such as `"fused"`.
        env_steps: The steps of play so far, validation included.
        metrics: The figures of the last generation that this process played, as in `metrics.csv`.
        is_over: Whether a resume would play no further generation.

    Examples:
        >>> import neuroevo
        >>> run = neuroevo.evolve("flappy", generations=2)
        >>> run.history["generation"].tolist()
        [0, 1]
    """

    path: Path
    last: Checkpoint
    compute: Compute
    engine: str
    env_steps: int
    metrics: dict[str, float]
    is_over: bool
    _place: Path
    """`path` in full, since an env may change the current folder."""

    @classmethod
    def of(
        cls,
        path: Path,
        place: Path,
        last: Checkpoint,
        compute: Compute,
        evolution: Evolution,
        metrics: dict[str, float],
    ) -> Self:
        is_over = evolution.is_over or last.is_complete(evolution.env_steps)
        return cls(
            path, last, compute, evolution.engine_name, evolution.env_steps, metrics, is_over, place
        )

    @property
    def experiment(self) -> Experiment:
        """All of its settings."""
        return self.last.experiment

    @property
    def generations(self) -> int:
        """How many generations it has played."""
        return self.last.generation

    @property
    def seconds(self) -> float:
        """Training time, without start-up and compilation."""
        return self.last.seconds

    @property
    def best_score(self) -> float:
        """The mean score of `best` on the validation seeds, or a function's value for it.

        Before there is a best, it is infinitely bad.
        """
        best = self.last.agent
        return -self.experiment.sign * math.inf if best is None else float(best["score"])

    @property
    def evaluations(self) -> int:
        """How many points a function has scored. It is another name for `env_steps`."""
        return self.env_steps

    @property
    def is_at_a_limit(self) -> bool:
        """Whether it has reached its generations, its steps or its target."""
        return self.last.unconcluded().is_complete(self.env_steps)

    @property
    def findings(self) -> Findings:
        """What `train` reports beyond the best agent, such as the size of an archive."""
        return self.experiment.findings(self.last.state or {})

    @property
    def events(self) -> list[str]:
        """What it has done about stalls so far, a sentence for each step."""
        return self.experiment.events(self.last.state or {})

    @cached_property
    def diagnosis(self) -> str | None:
        """If it has learned nothing: the likely cause, and what to try. Otherwise `None`."""
        experiment, best = self.experiment, self.last.agent
        if not best or experiment.is_on_target(best):
            return None
        return experiment.diagnosis(self.last.state or {}, self.history, self.compute)

    @property
    def history(self) -> dict[str, NDArray[Any]]:
        """The columns of metrics.csv up to this generation, as `pandas.DataFrame` takes them."""
        columns = read_metrics(self._place) if self.generations else {}
        return {
            name: values[columns["generation"] < self.generations].astype(
                int if name in ("generation", "env_steps") else float
            )
            for name, values in columns.items()
        }

    @property
    def members(self) -> dict[str, list[float]]:
        """The figures of each agent in its archive or front, as a dict of columns."""
        rows = [member["figures"] for member in self.last.members()]
        return {name: [row[name] for row in rows] for name in rows[0]}

    @cached_property
    def best(self) -> Best:
        """The agent that did best on the validation games, of the class that `load` would give."""
        return cast(Best, self.experiment.open(self.last.require_agent(), self.compute))

    @cached_property
    def other_envs(self) -> Mapping[str, Evaluation]:
        """How `best` does on fresh games of each other env that the run trains or validates on."""
        return self.experiment.evaluate_in_other_envs(self.last.require_agent(), self.compute)

    def member(self, index: int) -> Best:
        """One agent of its archive or front.

        Args:
            index: Its row in `members`.

        Raises:
            InputError: If the run has no such member.
        """
        return cast(Best, self.experiment.open(self.last.member(index), self.compute))

    def __repr__(self) -> str:
        return (
            f"<Run {self.path}: {amount(self.generations, 'generation')}, "
            f"{self.env_steps:,} {self.experiment.wording.steps}, "
            f"best score {self.best_score:,.6g}>"
        )

    def _repr_html_(self) -> str:
        from neuroevo.plots import overview  # it loads matplotlib

        words = self.experiment.wording
        played = f"{amount(self.generations, 'generation')} and {self.env_steps:,} {words.steps}"
        facts = {
            "run": str(self.path),
            "played": f"{played}, in {self.seconds:,.1f} s on the {self.engine} engine"
            + ", and can go on" * (not self.is_over),
            "best score": f"{self.best_score:,.6g}" + " on the validation seeds" * words.plays,
        }
        png = io.BytesIO()
        try:
            overview.with_curves(self._place, "generation", self.last).savefig(png, dpi=80)
        except InputError:  # it has no generation yet, or its folder is gone
            return html.table(facts)
        return html.table(facts) + html.image(png.getvalue(), "png", "learning curves")
