"""The experiment behind `train --env`, for a game with several seats.

It follows from the spaces and from seeded random play, and never from a name or a timing.
docs/self-play.md has it as a table.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from neuroevo.engines.seated.probe import Findings
from neuroevo.engines.seated.seating import Seating
from neuroevo.policies.cnn import is_image
from neuroevo.problems.selfplay.experiment import SelfPlayExperiment
from neuroevo.protocol import tables
from neuroevo_envs.core.observations import leaves

Table = dict[str, Any]

_LEAST = {"policy": {"hidden": []}, "algorithm": {"population": 2, "kind": "es"}}
"""Settings that suit any game, for as long as it takes to probe one."""
_MOVES = 2_900_000
"""The budget in an env in Python, counting each agent's action."""
_COMPILED = {
    "max_env_steps": 1_000_000_000,
    "algorithm": {"population": 128},
    "fitness": {"steps": 2000},
    "validation": {"every": 10, "fresh_episodes": 1000},
}
_FOR_RIVALS = {
    "policy": {"hidden": [32], "activation": "relu"},
    "algorithm": {"population": 64, "sigma": 0.3, "learning_rate": 0.1, "weight_decay": 0.1},
    "fitness": {"steps": 100},
}
_FOR_TEAMS = {
    "policy": {"hidden": [16], "activation": "tanh"},
    "algorithm": {"population": 64, "sigma": 0.1, "learning_rate": 0.03, "weight_decay": 0.05},
    "fitness": {"steps": 25},
}
_FOR_IMAGES = {
    "policy": {"kind": "cnn", "normalise": True},
    "algorithm": {"sigma": 0.1, "learning_rate": 0.03, "weight_decay": 0.01},
}
_SHAKE, _MOVES_TO_VARY = 20.0, 2.5
"""With no chance in a game, a rival shows just one line of play, unless it is shaken."""
_DEALS = 50_000
_DUEL_STEPS, _MOST_DUELS, _SCORED_STEPS = 400, 200, 1000

_GIVES_WAY: dict[str, Table] = {
    "fitness.episodes": {"fitness.steps": None},
    "validation.every": {"validation.max_share": 1},
}
"""Whoever gives one of these numbers gets exactly that number."""


def experiment_for(env: Any, changes: Mapping[str, Any]) -> Table:
    """A table of settings, for `changes` to go on top of."""
    changes = tables.merged({"env": {"id": env}}, changes)
    asked = {key.lower(): value for key, value in tables.flattened(changes).items()}
    given = {key: tables.get(changes, key, {}) for key in ("env", "seats")}
    game = SelfPlayExperiment.parse(given | _LEAST)
    found, is_team = game.probed, len(game.sides) == 1
    table: Table = {
        "description": f"Default settings for {game.env.id}.",
        "evolution": "self_play",
        "generations": 100_000,
        "max_env_steps": int(round(_MOVES * found.steps / max(found.moves, 1), -4)) or 10_000,
        "env": game.env.table(),
        "seats": {"teams": _teams_of(game)},
        "policy": {"kind": "mlp", "normalise": not game.env.game and _is_unscaled(game.seating)},
        "algorithm": {"kind": "es"},
        "fitness": {"episodes": 1, "shared_seeds": False},
        "validation": _validation(found, is_team),
    }
    table = tables.merged(table, _FOR_TEAMS if is_team else _FOR_RIVALS)
    if not is_team and found.deals == 1 and found.moves >= _MOVES_TO_VARY * len(game.sides):
        table["league"] = {"shake": _SHAKE}
    if game.env.game:
        table = tables.merged(table, _COMPILED)
    elif all(is_image(role.observation_space) for role in game.seating.roles):
        table = tables.merged(table, _FOR_IMAGES)
    for key in _GIVES_WAY.keys() & asked.keys():
        table = tables.merged(table, _GIVES_WAY[key])
    return _for_kinds(table, *(str(asked.get(k, "")) for k in ("algorithm.kind", "policy.kind")))


def _teams_of(game: SelfPlayExperiment) -> Any:
    """What random play showed is kept in the run's config, where it can be read and changed."""
    if len(game.sides) in (1, len(game.seating.names)):
        return "one" if len(game.sides) == 1 else "none"
    return [[game.seating.names[seat] for seat in side] for side in game.sides]


def _validation(found: Findings, is_team: bool) -> Table:
    def games(steps: int, fewest: int, most: int) -> int:
        return min(max(math.ceil(steps / max(found.steps, 1)), fewest), most)

    fresh = games(20 * _SCORED_STEPS, 20, 1000)
    if is_team:
        episodes = games(5 * _SCORED_STEPS, 10, 1000)
        return {"every": 1, "max_share": 0.12, "episodes": episodes, "fresh_episodes": fresh}
    if found.deals is None:
        rounds = {"episodes": games(_DUEL_STEPS, 2, _MOST_DUELS)}
    elif found.deals == 1:
        rounds = {"episodes": 1}
    else:  # with room for deals that the probe has missed
        rounds = {"episodes": 2 * found.deals, "deals": _DEALS}
    return rounds | {
        "every": 1,
        "max_share": 0.25,
        "scored_episodes": games(_SCORED_STEPS, 4, 200),
        "fresh_episodes": fresh,
    }


def _for_kinds(table: Table, algorithm: str, policy: str) -> Table:
    """The changes that suit an `algorithm.kind` or a `policy.kind` that was asked for."""
    usual, normalise = table["algorithm"], table["policy"]["normalise"]
    algorithm, policy = algorithm.lower(), policy.lower()
    if policy in ("mlp", "rnn", "cnn"):
        table = tables.merged(table, {"policy": {"kind": policy, "normalise": normalise}})
    if algorithm in ("", "es"):
        return table
    size, sigma = {"population": usual["population"]}, usual["sigma"]
    own: dict[str, Table] = {
        "ars": {"algorithm": size | {"sigma": sigma}},
        "cma": {"algorithm": size},
        "ga": {"algorithm": size | {"survivors": 0.25, "mutation_sigma": sigma}},
        "neat": {"policy": {"kind": "graph", "normalise": normalise}},
        "map_elites": {
            "algorithm": size | {"cells": [4, 4]},
            "fitness": {"descriptors": ["steps", "reward"]},
        },
    }
    # Only mirrored pairs cancel the luck of their games. Any other genomes need the same ones.
    table = tables.merged(table, {"fitness.shared_seeds": algorithm != "ars"})
    if algorithm not in own:
        return table
    return tables.merged(table, tables.merged({"algorithm.kind": algorithm}, own[algorithm]))


def _is_unscaled(seating: Seating) -> bool:
    spaces = [leaf for role in seating.roles for leaf in leaves(role.observation_space)]
    bounds = [np.array([box.low, box.high], float) for box in spaces if isinstance(box, Box)]
    return any(np.abs(both).max() > 1 for both in bounds)
