"""The algorithm and the budget that a function gets, where its table names none.

Step sizes are in inner units: half of a range, the size of a start, or that of a module's weights.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from neuroevo.algorithms import ALGORITHMS
from neuroevo.algorithms.box import checked_bounds
from neuroevo.algorithms.cma.search import usual_population
from neuroevo.algorithms.map_elites.settings import GRID_DESCRIPTORS, GRID_KEYS
from neuroevo.networks.perturbed import LARGE
from neuroevo.protocol import tables

Table = dict[str, Any]

_CALLS_PER_NUMBER, _MOST_CALLS = 10_000, 1_000_000
_CALLS_PER_RANGE, _CALLS_FOR_A_MODULE = 100, 400_000
_CELLS = 256
_SMALL_MODULE = 100
_CALLS_FOR_A_LARGE_MODULE = 20_000
_FOR_A_LARGE_MODULE = {
    # It is most likely trained, so steps are small beside its weights, and nothing decays them.
    "population": 64,
    "rank": 1,
    "sigma": 0.1,
    "learning_rate": 0.025,
    "sigma_half_life": 300,
    "learning_rate_half_life": 150,
    "sigma_min": 0.01,
    "learning_rate_min": 0.001,
}


def added_to(table: Table, weights: int | None) -> Table:
    """The table is not checked yet. Where it is faulty, its own validation says so.

    `weights` counts those to evolve, if it has a module that is at hand.
    """
    is_large = (weights or 0) >= LARGE
    with suppress(TypeError, ValueError, ZeroDivisionError, OverflowError):
        if table.get("evaluations") is None and "generations" not in table:
            table = table | {
                "evaluations": _CALLS_FOR_A_LARGE_MODULE if is_large else _budget(table)
            }
        if isinstance(asked := table.get("algorithm", {}), Mapping):
            kind = tables.get(asked, "kind", _usual_kind(table, weights))
            usual = _algorithm(table, kind.lower() if isinstance(kind, str) else "", asked)
            if is_large and str(kind).lower() in ("es", "ars"):
                is_per_gene = tables.get(asked, "sigma_learning_rate")
                usual = _FOR_A_LARGE_MODULE | ({"rank": 0} if is_per_gene else {})
            if tables.get(asked, "sigma") is not None:  # the usual floor might lie above it
                usual.pop("sigma_min", None)
            if tables.get(asked, "learning_rate") is not None:
                usual.pop("learning_rate_min", None)
            table = table | {"algorithm": tables.merged(usual, {"kind": kind, **asked})}
    return table


def _genes(table: Table) -> int:
    """For a module, a usual number."""
    if table.get("module") is not None:
        return 1000
    if table.get("shape") is not None:
        return math.prod(map(int, table["shape"]))
    listed = table.get("ranges") or table.get("initial")
    return len(listed) if isinstance(listed, list | tuple) else 1


def _budget(table: Table) -> int:
    if table.get("module") is not None:
        return _CALLS_FOR_A_MODULE
    each = _CALLS_PER_RANGE if table.get("ranges") else _CALLS_PER_NUMBER
    return max(min(each * _genes(table), _MOST_CALLS), 1)


def _usual_kind(table: Table, weights: int | None) -> str:
    if table.get("descriptor_count"):
        return "map_elites"
    if table.get("objectives", 1) != 1:
        return "nsga2"
    most_for_cma = LARGE - 1 if table.get("data") is None else _SMALL_MODULE
    return "es" if (weights or 0) > most_for_cma else "restarts"


def _algorithm(table: Table, kind: str, asked: Mapping[str, Any]) -> Table:
    is_module, is_noisy = table.get("module") is not None, bool(table.get("noisy"))
    is_shaky = is_noisy or table.get("data") is not None
    population = 32 if is_module else usual_population(_genes(table)) * (1 + is_noisy)
    usual: Table = {}
    match kind:
        case "restarts":
            small_share = 0 if is_shaky or is_module else 0.1
            usual = {"small_share": small_share, "growth": 3, "patience": 30}
            inner = tables.get(asked, "inner", {})
            inner_kind = (
                tables.get(inner, "kind", "mixed_cma") if isinstance(inner, Mapping) else ""
            )
            usual["inner"] = _algorithm(table, str(inner_kind).lower(), {})
            usual["population"] = usual["inner"].pop("population", 64)
            if isinstance(inner, Mapping):
                usual["population"] = tables.get(inner, "population", usual["population"])
        case "mixed_cma" | "cma":
            usual = {"population": population, "sigma": 0.2 if is_module else 0.3}
            if kind == "mixed_cma" and table.get("ranges"):
                usual |= {"sigma": 0.5, "screening": 30}
        case "es" if is_module:
            # Early on, wide steps and decay keep every output in play, even under accuracy.
            usual = {"population": 128, "sigma": 1, "learning_rate": 0.15, "weight_decay": 0.03}
            usual |= {"sigma_half_life": 1500, "learning_rate_half_life": 1500}
            usual |= {"sigma_min": 0.03, "learning_rate_min": 0.005}
        case "es":
            usual = {"population": 32, "sigma": 0.2, "sigma_learning_rate": 0.3}
        case "ga" | "novelty":
            usual = {"population": 64, "survivors": 0.1}
        case "nsga2":
            usual = {"population": 64} | ({} if is_shaky else {"replay_share": 0})
        case "map_elites":
            count = int(table.get("descriptor_count") or 2)
            cells = [max(round(_CELLS ** (1 / max(count, 2))), 2)] * min(count, 16)
            usual = {"population": 64, "cells": cells, "iso_sigma": 0.05}
            has_grid = count <= GRID_DESCRIPTORS or any(tables.get(asked, k) for k in GRID_KEYS)
            usual |= {} if has_grid else {"niches": _CELLS}
            usual |= {} if is_shaky else {"replay_share": 0}
    if kind in ALGORITHMS and not is_module and _is_closed(table):
        usual |= ALGORITHMS[kind].within_bounds()
    return usual


def _is_closed(table: Table) -> bool:
    if table.get("ranges") or table.get("bounds") is None:
        return bool(table.get("ranges"))
    low, high = checked_bounds(table["bounds"], _genes(table))
    return math.isfinite(low.min()) and math.isfinite(high.max())
