"""An agent's results on a range of seeds."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.matches import CUT, FAILED
from neuroevo.text.words import amount


class Evaluation(Mapping[str, Any]):
    """An agent's results, from `evaluate`. It is also a mapping, with the keys of `--json`.

    Args:
        results: Each of the env's results, [episodes], in seed order. It is kept as `results`.
        seed: The first game's seed.
        engine: The name of the engine that played.
        is_alone: The game is a contest with no rival in it, so a win is reported as survival.

    Attributes:
        episodes: How many games were played.
        mean: The mean score.
        standard_error: That of the mean. `None` for one game.
        median: The median score.
        min: The lowest score.
        max: The highest score.
        mean_steps: The mean length of a game.
        win_rate: The share of games won. `None` if the env reports no `won`.
        steps_per_win: The mean length of those games. `None` if there are none.
        rates: For each yes-or-no result, the share of games in which it was yes.
        scores: Each game's score, in seed order.
        steps: Each game's length.

    Examples:
        >>> import neuroevo
        >>> neuroevo.load("flappy").evaluate(episodes=10).win_rate
        1.0
    """

    episodes: int
    seed: int
    engine: str
    mean: float
    standard_error: float | None
    median: float
    min: float
    max: float
    mean_steps: float
    win_rate: float | None
    steps_per_win: float | None
    rates: dict[str, float]
    scores: list[float]
    steps: list[int]

    def __init__(
        self, results: Mapping[str, NDArray[Any]], seed: int, engine: str, *, is_alone: bool = False
    ) -> None:
        """`is_alone` is for a contest with no rival in it, where to win is only to survive."""
        self._is_alone = is_alone
        self.results = results = {k: v > 0 if k in (CUT, FAILED) else v for k, v in results.items()}
        """Each of the env's results, [episodes], in seed order."""
        scores, steps = results.get("score", results["reward"]), results["steps"]
        count, won = len(scores), results.get("won")
        self._figures = {
            "episodes": count,
            "seed": seed,
            "engine": engine,
            "mean": float(scores.mean()),
            "standard_error": float(scores.std(ddof=1)) / math.sqrt(count) if count > 1 else None,
            "median": float(np.median(scores)),
            "min": scores.min().item(),
            "max": scores.max().item(),
            "mean_steps": float(steps.mean()),
            "win_rate": None if won is None else float(won.mean()),
            "steps_per_win": float(steps[won].mean()) if won is not None and won.any() else None,
            "rates": {
                name: float(flags.mean()) for name, flags in results.items() if flags.dtype == bool
            },
            "scores": scores.tolist(),
            "steps": steps.tolist(),
        }
        vars(self).update(self._figures)

    def headline(self) -> str:
        """The mean score and any win rate, as one sentence."""
        feat = "surviving" if self._is_alone else "winning"
        wins = f", {feat} {_percent(self.win_rate)}" if self.win_rate else ""
        games = amount(self.episodes, "fresh game")
        return f"It scores {self._mean()} on {games}{wins}.{self._caveats()}"

    def __str__(self) -> str:
        last = self.seed + self.episodes - 1
        per_win = None if self._is_alone else self.steps_per_win
        labels = {"won": "survived" if self._is_alone else "win rate"}
        rows = {
            "games": f"{self.episodes:,} (seeds {self.seed} to {last}, {self.engine} engine)",
            "mean": self._mean() + (" (standard error)" if self.episodes > 1 else ""),
            "median": f"{self.median:g}",
            "range": f"{self.min:g} to {self.max:g}",
            "steps": f"{self.mean_steps:,.1f} a game"
            + (f", {per_win:,.1f} a win" if per_win else ""),
        }
        for name, rate in self.rates.items():
            rows[labels.get(name, name)] = f"{_percent(rate)} ({self.results[name].sum():,})"
        table = "\n".join(f"{label:<11}{text}" for label, text in rows.items())
        return f"{table}\n{self._caveats().strip()}".rstrip()

    __repr__ = __str__

    def _caveats(self) -> str:
        """A sentence on any games that were not played to their ends."""
        said = ""
        if (cut := self.results.get(CUT)) is not None:
            said += (
                f" {cut.sum():,} of them had not ended, and were cut short at "
                f"{self.results['steps'][cut].max():,} steps (env.max_episode_steps)."
            )
        if (failed := self.results.get(FAILED)) is not None:
            said += f" In {failed.sum():,} of them the env raised, or the policy gave NaN."
        return said

    def _mean(self) -> str:
        return f"{self.mean:,.2f}" + (f" ± {self.standard_error:,.2f}" if self.episodes > 1 else "")

    def __getitem__(self, name: str) -> Any:
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)


def _percent(share: float) -> str:
    """Rounded down, so that only a perfect record reads as 100%."""
    return f"{math.floor(round(share * 10_000, 6)) / 100:g}%"
