"""The experiment behind `train --env`, whether the env has one player or several."""

from collections.abc import Mapping
from typing import Any

from neuroevo.problems.episodes import defaults
from neuroevo_envs.core.errors import SeveralSeatsError


def experiment_for(env: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A table of settings, for `changes` to go on top of."""
    try:
        return defaults.experiment_for(env, changes)
    except SeveralSeatsError:
        pass
    from neuroevo.problems.selfplay import defaults as for_self_play  # it loads SciPy's solvers

    return for_self_play.experiment_for(env, changes)
