"""What a tournament's rows come to: means with 95% confidence intervals, as data and as a table."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from neuroevo.text.table import text_table
from neuroevo.worlds.organisms.games import Row


class Estimate(NamedTuple):
    """NaN stands for a bound that so few games cannot give."""

    value: float
    low: float
    high: float


class Standing(NamedTuple):
    """One player in one world."""

    varied: dict[str, Any]
    player: str
    estimates: dict[str, Estimate]


def summarise(rows: Sequence[Row], varied: Sequence[str], *, solo: bool) -> list[Standing]:
    groups = defaultdict(list)
    for row in rows:
        groups[*(row[key] for key in varied), row["player"]].append(row)
    return [
        Standing(dict(zip(varied, values, strict=True)), player, _estimates(group, solo))
        for (*values, player), group in groups.items()
    ]


def as_data(standings: Sequence[Standing]) -> dict[str, Any]:
    """`players`, or if settings vary, `worlds`: a list of their `settings` and `players`."""
    worlds: dict[str, dict[str, Any]] = {}
    for varied, player, estimates in standings:
        world = worlds.setdefault(repr(varied), {"settings": varied, "players": {}})
        plain = {
            name: [each if math.isfinite(each) else None for each in estimate]
            for name, estimate in estimates.items()
        }
        world["players"][player] = {name: value for name, (value, *_) in plain.items()} | {
            "intervals": {name: bounds for name, (_, *bounds) in plain.items()}
        }
    listed = list(worlds.values())
    return {"worlds": listed} if standings[0].varied else {"players": listed[0]["players"]}


def as_table(standings: Sequence[Standing]) -> str:
    first = standings[0]
    headings = [*first.varied, "player", *(name.replace("_", " ") for name in first.estimates)]
    rows = [
        [*map(str, varied.values()), player, *itertools.starmap(_written, estimates.items())]
        for varied, player, estimates in standings
    ]
    return text_table(headings, rows, labels=len(first.varied) + 1)


def _estimates(rows: Sequence[Row], solo: bool) -> dict[str, Estimate]:
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    if "lowest" in columns:
        return {"lowest": _median(columns["lowest"])}
    return {
        "survival": _share(columns["survived"]),
        **({} if solo else {"wins": _share(columns["won"])}),
        "population": _mean(columns["population"]),
        "energy": _mean(columns["energy"]),
        "extinction_round": _mean([each for each in columns["extinct_in"] if each]),
    }


def _share(flags: Sequence[int]) -> Estimate:
    interval = stats.binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return Estimate(sum(flags) / len(flags), *map(float, interval))


def _mean(values: Sequence[int]) -> Estimate:
    mean = sum(values) / len(values) if values else math.nan
    if len(values) < 2:
        return Estimate(mean, math.nan, math.nan)
    margin = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return Estimate(mean, mean - margin, mean + margin)


def _median(values: Sequence[float]) -> Estimate:
    interval = stats.quantile_test(values).confidence_interval()
    return Estimate(float(np.quantile(values, 0.5, method="higher")), *map(float, interval))


def _written(name: str, estimate: Estimate) -> str:
    value, low, high = estimate
    if math.isnan(value):
        return "-"
    if name in ("survival", "wins"):
        return f"{value:.0%} ({100 * low:.0f} to {100 * high:.0f})"
    if name == "lowest":
        bounds = "" if math.isnan(low) else f" ({low:g} to {high:g})"
        return f"{value:g}{bounds}".replace("inf", "none")
    digits = int(name == "population")
    return f"{value:,.{digits}f}" + ("" if math.isnan(high) else f" ± {high - value:,.{digits}f}")
