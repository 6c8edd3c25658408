"""The summaries of a batch of episodes that are stepped from Python.

A step only stores what the summaries read. The arithmetic is done for many steps at once.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.summaries.arithmetic import Summary, calculate, observed_index

_STEPS_AT_ONCE = 128
_COMBINE = {"mean": np.add, "sum": np.add, "min": np.fmin, "max": np.fmax}


class StepLog:
    """Call `begin_step` and `end_step` around each step of its `count` episodes."""

    def __init__(self, summaries: tuple[Summary, ...], count: int) -> None:
        self._summaries = summaries
        names = {name for each in summaries for name in each.reads}
        self.info_names = [name for name in names if name.startswith("info.")]
        self._observed = {name: at for name in names if (at := observed_index(name)) is not None}
        blanks = [0 if each.kind in ("mean", "sum") else np.nan for each in summaries]
        self._totals = np.array(blanks, float)[:, None].repeat(count, 1)
        self._counts = np.zeros_like(self._totals)
        self._steps: list[dict[str, NDArray[Any]]] = []

    def begin_step(self, live: NDArray[np.int64], observations: NDArray[Any]) -> None:
        if self._summaries:
            rows = observations.reshape(len(observations), -1)
            self._step = {name: rows[live, at] for name, at in self._observed.items()}
            self._step["episode"] = live

    def end_step(self, rewards: Any, steps: int, info: Mapping[str, Any]) -> None:
        """`rewards` and each `info.KEY` have an item for each live episode."""
        if self._summaries:
            blank = np.full(len(rewards), np.nan)
            read = {name: np.array(info.get(name, blank), float) for name in self.info_names}
            read |= {"reward": np.array(rewards, float), "steps": np.full(len(rewards), steps)}
            self._steps.append(self._step | read)
            if len(self._steps) == _STEPS_AT_ONCE:
                self._take_in()

    @np.errstate(all="ignore")
    def results(self) -> dict[str, NDArray[np.float64]]:
        """So far."""
        self._take_in()
        rows = zip(self._summaries, self._totals, self._counts, strict=True)
        return {s.name: total / (count if s.kind == "mean" else 1) for s, total, count in rows}

    @np.errstate(all="ignore")
    def _take_in(self) -> None:
        if not self._steps:
            return
        steps, self._steps = self._steps, []
        read = {name: np.concat([each[name] for each in steps]) for name in steps[0]}
        for summary, totals, counts in zip(
            self._summaries, self._totals, self._counts, strict=True
        ):
            values = np.broadcast_to(calculate(summary.program, read, np), read["episode"].shape)
            episodes, values = (each[~np.isnan(values)] for each in (read["episode"], values))
            np.add.at(counts, episodes, 1)
            if summary.kind == "last":
                ended, firsts = np.unique(episodes[::-1], return_index=True)
                totals[ended] = values[::-1][firsts]
            else:
                _COMBINE[summary.kind].at(totals, episodes, values)
