"""First contact with other people's envs, and the checks of what they give."""

from neuroevo.engines.probe.checks import (
    as_number,
    mask_in,
    misfit_mask,
    packed,
    spaces_of,
    step_limit_of,
)
from neuroevo.engines.probe.random_play import MaskSource
from neuroevo.engines.probe.traits import (
    EnvTraits,
    last_info_of,
    of_game,
    probe_env,
    steps_of,
    vector_env_fits,
)

__all__ = [
    "EnvTraits",
    "MaskSource",
    "as_number",
    "last_info_of",
    "mask_in",
    "misfit_mask",
    "of_game",
    "packed",
    "probe_env",
    "spaces_of",
    "step_limit_of",
    "steps_of",
    "vector_env_fits",
]
