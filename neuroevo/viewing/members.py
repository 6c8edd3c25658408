"""Choosing which agents of an archive or a front to show."""

import numpy as np
from scipy.stats import rankdata

from neuroevo.logs import layout
from neuroevo.runs.loading import load_checkpoint
from neuroevo_envs.core.errors import InputError

_NO_BEHAVIOUR = ("fitness", "plays")


def spread(checkpoint: str, count: int, at_most: int, trust: bool) -> dict[str, int]:
    """Members' numbers by caption: the best, then each time the one least like those chosen."""
    if not 1 <= count <= at_most:
        raise InputError(f"--members should be from 1 to {at_most} here, not {count}")
    members = load_checkpoint(checkpoint, trust, in_folder=layout.LAST).members()
    rows = [member["figures"] for member in members]
    names = [name for name in rows[0] if name not in _NO_BEHAVIOUR]
    # By rank, so that neither a figure's units nor one outlier decides.
    places = rankdata([[row[name] for name in names] for row in rows], axis=0)
    chosen = [int(np.argmax([row.get("fitness", 0) for row in rows]))]
    distances = np.full(len(rows), np.inf)
    while len(chosen) < min(count, len(rows)):
        distances = np.minimum(distances, np.square(places - places[chosen[-1]]).sum(1))
        distances[chosen[-1]] = -1
        chosen.append(int(distances.argmax()))
    return {
        f"member {number} ({', '.join(f'{rows[number][name]:.3g}' for name in names)})": number
        for number in sorted(chosen)
    }
