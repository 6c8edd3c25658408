"""The defaults of `--env` for each `algorithm.kind` that is asked for by name."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from gymnasium.spaces import Box

from neuroevo.algorithms.map_elites.settings import GRID_DESCRIPTORS, GRID_KEYS
from neuroevo.engines import Task
from neuroevo.engines.probe.traits import SEED, playing
from neuroevo.policies import Inputs
from neuroevo.protocol import tables

Table = dict[str, Any]

_NICHES = 32
_FEW_INPUTS = 3
_STEPS_TO_SEE_CIRCLES = 200
_MIN_ISO_SIGMA = 0.2
"""An archive's first genes have a deviation of 1, so finer steps leave it on the nearest hill."""
_FOR_KEPT_TABLES: dict[str, Table] = {
    "map_elites": {"initial_sigma": 5, "iso_sigma": 2.5},
    "nsga2": {"initial_sigma": 5, "mutation_sigma": 5},
}
"""These would be slow to sharpen a table's chances, so its scores start far apart."""
_NAMES_A_POLICY = {"policy.kind", "policy.hidden", "policy.module"}


def _for_cma(usual: Table, task: Task) -> Table:
    """Where actions are drawn, the size of the scores matters, and not just their order."""
    keys = ("population", "sigma") if usual["policy"].get("sample") else ("population",)
    return {"algorithm": {key: usual["algorithm"][key] for key in keys}}


def _for_restarts(usual: Table, task: Task) -> Table:
    return {"algorithm": {"population": usual["algorithm"]["population"]}}


def _for_neat(usual: Table, task: Task) -> Table:
    return {"policy": {"kind": "graph", "normalise": usual["policy"]["normalise"]}}


def _for_ga(usual: Table, task: Task) -> Table:
    algorithm = {"survivors": 0.25, "mutation_sigma": usual["algorithm"]["sigma"]}
    return tables.merged(_for_single_genomes(usual), {"algorithm": algorithm})


def _for_map_elites(usual: Table, task: Task) -> Table:
    """All that any env tells of an episode is its length and its score."""
    sigma = usual["algorithm"]["sigma"] / (1 if _is_linear(usual) else 2)
    algorithm = {"cells": [4, 4], "iso_sigma": max(sigma, _MIN_ISO_SIGMA)}
    fitness = {"descriptors": ["steps", _score_of(task)]}
    return tables.merged(
        _for_many_agents(usual, task), {"algorithm": algorithm, "fitness": fitness}
    )


def _for_nsga2(usual: Table, task: Task) -> Table:
    """Not `-steps`: where a step pays 1, no genome would then dominate another."""
    algorithm = {"mutation_rate": 0.1, "mutation_sigma": usual["algorithm"]["sigma"]}
    first = usual.get("fitness", {}).get("formula", _score_of(task))
    fitness = {"objectives": [first, f"{_score_of(task)} / steps"], "formula": None}
    return tables.merged(
        _for_many_agents(usual, task), {"algorithm": algorithm, "fitness": fitness}
    )


def _for_single_genomes(usual: Table) -> Table:
    """A genome that is kept must go on meaning the same, and no mean averages its luck away."""
    normalise = usual["policy"]["normalise"]
    return {
        "policy": {"normalise": "stepwise" if normalise == "running" else normalise},
        "algorithm": {"population": usual["algorithm"]["population"]},
    }


def _for_many_agents(usual: Table, task: Task) -> Table:
    """With few children for each agent, a linear policy seldom mutates its way out of a circle."""
    changes = _for_single_genomes(usual)
    if _is_linear(usual) and _goes_in_circles(task):
        changes["policy"]["sample"] = True
    return changes


def _is_linear(usual: Table) -> bool:
    return bool(usual["policy"].get("hidden") == [])


def _goes_in_circles(task: Task) -> bool:
    """Whether random discrete actions bring an episode back to an observation, as on a grid."""
    if isinstance(task.action_space, Box):
        return False
    seen: set[bytes] = set()
    with playing(task.recipe) as player:
        for moment in islice(player.moments(SEED), _STEPS_TO_SEE_CIRCLES):
            if moment.observation in seen:
                return True
            seen = set() if moment.has_ended else seen | {moment.observation}
    return False


def _score_of(task: Task) -> str:
    return "score" if "score" in task.results else "reward"


ADAPTERS: dict[str, Callable[[Table, Task], Table]] = {
    "cma": _for_cma,
    "mixed_cma": _for_cma,
    "restarts": _for_restarts,
    "neat": _for_neat,
    "ga": _for_ga,
    "novelty": _for_ga,
    "map_elites": _for_map_elites,
    "nsga2": _for_nsga2,
}
"""From the usual experiment to the changes that suit a kind. All kinds keep the step budget."""

KIND_FOR_POLICY = {"table": "ga", "state_machine": "ga", "graph": "neat", "graph_rater": "neat"}
"""The algorithm for each policy whose genomes the ES cannot evolve."""


def wants_few_weights(kind: str, task: Task) -> bool:
    """ARS is made for a linear policy, and the other two share their steps among many agents.

    But of very few inputs, such as a position, a linear policy can make little.
    """
    is_sparing = kind in ("ars", "map_elites", "nsga2")
    return is_sparing and Inputs(task.observation_space).size > _FEW_INPUTS


def for_kind(usual: Table, task: Task, kind: str, asked: Mapping[str, Any]) -> Table:
    """`asked` has the user's own changes, by dotted key."""
    if kind not in ADAPTERS:
        return usual
    changes = tables.merged({"algorithm": {"kind": kind}}, ADAPTERS[kind](usual, task))
    table = tables.merged(usual, changes)
    if usual["policy"].get("sample") and not asked.keys() & _NAMES_A_POLICY:
        table = tables.merged(table, {"algorithm": _FOR_KEPT_TABLES.get(kind, {})})
    return tables.merged(table, _archive_for(asked)) if kind == "map_elites" else table


def _archive_for(asked: Mapping[str, Any]) -> Table:
    """A grid for a few descriptors of the user's, and niches for many or for a function."""
    given, function = asked.get("fitness.descriptors"), asked.get("fitness.describe")
    count = len(given) if isinstance(given, list | tuple) else 0
    changes: Table = {"fitness.descriptors": None} if function else {}
    if any(f"algorithm.{key}" in asked for key in GRID_KEYS):
        return changes
    if function or count > GRID_DESCRIPTORS:
        return changes | {"algorithm.niches": _NICHES}
    return changes | ({"algorithm.cells": [4] * count} if count else {})
