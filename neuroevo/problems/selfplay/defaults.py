"""The experiment behind `train --env`, for a game with several seats.

It follows from the spaces and from seeded random play, and never from a name or a timing.
docs/how-to/self-play.md has it as a table.
"""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

from neuroevo.algorithms.es import ESSettings
from neuroevo.algorithms.ga.genetic import GASettings
from neuroevo.engines.seated.probe import Findings, limit_for
from neuroevo.engines.seated.seating import Role
from neuroevo.engines.seated.task import PettingZooTask
from neuroevo.policies import Actions, Inputs
from neuroevo.policies.cnn import is_image
from neuroevo.problems.episodes.defaults.kinds import KIND_FOR_POLICY
from neuroevo.problems.selfplay.experiment import SelfPlayExperiment
from neuroevo.protocol import tables

Table = dict[str, Any]

_LEAST = {"policy": {"hidden": []}, "algorithm": {"population": 2, "kind": "es"}}
"""Settings that suit any game, for as long as it takes to probe one."""

_FOR_RIVALS: Table = {
    "policy": {"hidden": [16], "activation": "tanh"},
    "algorithm": {
        "kind": "es",
        "sigma": 0.15,
        "learning_rate": 0.06,
        "learning_rate_half_life": 200,
        "learning_rate_min": 0.01,
        "weight_decay": 0.05,
    },
    "fitness": {"steps": 25},
    "validation": {"every": 10},
}
_FOR_BRIEF_GAMES: Table = {
    # A mixture needs many unlike champions, and a GA's differ more than the means of an ES do.
    "policy": {"hidden": [16], "activation": "tanh"},
    "algorithm": {"kind": "ga", "population": 32, "survivors": 0.25, "mutation_sigma": 0.5},
    "fitness": {"steps": 200, "shared_seeds": True},
    "league": {"latest": 0.1, "past": 0.1},
    "validation": {"every": 2},
}
_FOR_TEAMS: Table = {
    "policy": {"hidden": [16], "activation": "tanh"},
    "algorithm": {"kind": "es", "sigma": 0.2, "learning_rate": 0.02, "weight_decay": 0.01},
    "fitness": {"steps": 25},
    "validation": {"every": 1},
}
_FOR_IMAGES: Table = {
    "policy": {"kind": "cnn", "normalise": True},
    "algorithm": {"kind": "es", "sigma": 0.1, "learning_rate": 0.03, "weight_decay": 0.01},
}
_COMPILED: Table = {
    "max_env_steps": 1_000_000_000,
    "policy": {"normalise": False},
    "algorithm": {"population": 256},
    "fitness": {"steps": 2000},
    "validation": {"fresh_episodes": 1000},
}

_MOVES, _FEWEST_STEPS = 2_900_000, 300_000
"""The budget in an env in Python, counting each agent's action."""
_GENERATIONS = 300
"""The population is the largest that leaves room for about so many."""
_BRIEF_MOVES = 2.5
"""For each seat."""
_MAX_TEAM_GENES = 300
"""Such a budget cannot fit a larger network to a team, but it can fit a linear policy."""
_NETWORKS = ("mlp", "rnn", "cnn", "graph")
_SHAKE = 20.0
_DEALS = 50_000
_DUEL_STEPS, _SCORED_STEPS = 400, 1000

_GIVES_WAY: dict[str, Table] = {
    "fitness.episodes": {"fitness.steps": None},
    "validation.every": {"validation.max_share": 1},
}
"""Whoever gives one of these numbers gets exactly that number."""


def experiment_for(env: Any, changes: Mapping[str, Any]) -> Table:
    """A table of settings, for `changes` to go on top of."""
    changes = tables.merged({"env": {"id": env}}, changes)
    asked = {key.lower(): value for key, value in tables.flattened(changes).items()}
    table = _usual(_game_in(changes))
    for key in _GIVES_WAY.keys() & asked.keys():
        table = tables.merged(table, _GIVES_WAY[key])
    policy = str(asked.get("policy.kind", "module" * ("policy.module" in asked))).lower()
    kind = _kind_asked(asked) or KIND_FOR_POLICY.get(policy, "")
    return _for_policy(_for_algorithm(table, kind), policy)


def _game_in(changes: Table) -> SelfPlayExperiment:
    given = {key: tables.get(changes, key, {}) for key in ("env", "seats")} | _LEAST
    game = SelfPlayExperiment.parse(given)
    if not isinstance(task := game.env, PettingZooTask) or "max_episode_steps" in task.settings:
        return game
    limit = limit_for(task.recipe, task.seating)
    return game.parse(tables.merged(given, {"env.max_episode_steps": limit})) if limit else game


def _usual(game: SelfPlayExperiment) -> Table:
    found, sides, roles = game.probed, len(game.sides), game.seating.roles
    steps = max(int(round(_MOVES * found.steps / max(found.moves, 1), -4)), _FEWEST_STEPS)
    room = steps / (_GENERATIONS * sides * max(found.steps, 1))
    population = min(max(2 ** round(math.log2(room)), 32), 256 if sides > 1 else 64)
    sees_images = not game.env.game and all(is_image(role.observation_space) for role in roles)
    is_brief = found.moves < _BRIEF_MOVES * len(game.seating.names) and not sees_images
    table: Table = {
        "description": f"Default settings for {game.env.id}.",
        "evolution": "self_play",
        "generations": 100_000,
        "max_env_steps": steps,
        "env": game.env.table(),
        "seats": {"teams": _teams_of(game)},
        "policy": {"kind": "mlp", "normalise": True},
        "algorithm": {"population": population},
        "fitness": {"episodes": 1, "shared_seeds": False},
        "validation": _validation(found, sides == 1),
    }
    parts = [_FOR_TEAMS if sides == 1 else _FOR_BRIEF_GAMES if is_brief else _FOR_RIVALS]
    if sides > 1 and found.deals == 1 and not is_brief:
        # With no chance in the game, a rival shows just one line of play, unless it is shaken.
        parts.append({"league.shake": _SHAKE})
    if game.env.game:
        parts.append(_COMPILED)
    elif sees_images:
        parts.append(_FOR_IMAGES)
    elif sides == 1 and max(map(_genes_of_a_team, roles)) > _MAX_TEAM_GENES:
        parts.append({"policy.hidden": []})
    return reduce(tables.merged, parts, table)


def _genes_of_a_team(role: Role) -> int:
    ends = Inputs(role.observation_space).size + 1 + Actions(role.action_space).size
    return int(ends * _FOR_TEAMS["policy"]["hidden"][0])


def _teams_of(game: SelfPlayExperiment) -> Any:
    """What random play showed is kept in the run's config, where it can be read and changed."""
    if len(game.sides) in (1, len(game.seating.names)):
        return "one" if len(game.sides) == 1 else "none"
    return [[game.seating.names[seat] for seat in side] for side in game.sides]


def _validation(found: Findings, is_team: bool) -> Table:
    def games(steps: int, fewest: int, most: int) -> int:
        return min(max(math.ceil(steps / max(found.steps, 1)), fewest), most)

    table = {"fresh_episodes": games(10 * _SCORED_STEPS, 20, 1000)}
    if is_team:
        return table | {"max_share": 0.08, "episodes": games(5 * _SCORED_STEPS, 10, 1000)}
    if found.deals is None:
        table["episodes"] = games(_DUEL_STEPS, 2, 200)
    elif found.deals == 1:
        table["episodes"] = 1
    else:  # with room for deals that the probe has missed
        table |= {"episodes": 2 * found.deals, "deals": _DEALS}
    return table | {"max_share": 0.25, "scored_episodes": games(_SCORED_STEPS, 4, 200)}


def _kind_asked(asked: Mapping[str, Any]) -> str:
    """A command that sets a key of the ES's alone means the ES."""
    keys = {key.removeprefix("algorithm.") for key in asked if key.startswith("algorithm.")}
    means_es = keys & (ESSettings.model_fields.keys() - GASettings.model_fields.keys())
    return str(asked.get("algorithm.kind", "es" if means_es else "")).lower()


def _for_policy(table: Table, kind: str) -> Table:
    """A network of ours keeps the normalisation. Any other policy starts from its own defaults."""
    kept = {"normalise": table["policy"]["normalise"]} if kind in _NETWORKS else {}
    return tables.merged(table, {"policy": {"kind": kind} | kept}) if kind else table


def _for_algorithm(table: Table, kind: str) -> Table:
    if kind in ("", table["algorithm"]["kind"]):
        return table
    size = {"population": min(table["algorithm"]["population"], 64)}
    own: dict[str, Table] = {
        "es": {"algorithm": _FOR_RIVALS["algorithm"] | size},
        "ars": {"algorithm": size | {"initial_sigma": 0.1}},
        "cma": {"algorithm": size},
        "ga": {"algorithm": size | {"survivors": 0.25, "mutation_sigma": 0.2}},
        "neat": {"policy": {"kind": "graph", "normalise": table["policy"]["normalise"]}},
        "map_elites": {
            "algorithm": size | {"cells": [4, 4]},
            "fitness": {"descriptors": ["steps", "reward"]},
        },
    }
    if kind not in ("es", "ars"):
        # Mirrored pairs cancel the luck of their games. Other genomes need more, and the same ones.
        steps = table["fitness"]["steps"] and max(table["fitness"]["steps"], 200)
        table = tables.merged(table, {"fitness": {"shared_seeds": True, "steps": steps}})
    if kind not in own:
        return table
    return tables.merged(table, tables.merged({"algorithm.kind": kind}, own[kind]))
