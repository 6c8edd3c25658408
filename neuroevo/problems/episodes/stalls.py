"""The `[stalls]` table."""

from pydantic import Field

from neuroevo_envs.core.settings import Settings


class Stalls(Settings):
    """What a run does when its fitness stops rising. The stalled search is kept, and can go on.

    Attributes:
        enabled: Notice stalls, and act on them. `--env` turns it on.
        patience: The fewest generations that a search plays before it can count as stalled.
        tolerance: A gain counts as none below this share of the search's whole gain, or of the
            spread among its genomes if that is more. Raise it to try more starts.
        after_steps: No search counts as stalled until the run has played this many steps. `--env`
            sets it to a third of its usual budget.
        solved_score: A run whose best has validated at this score starts no more detours, and
            goes on fine-tuning. `--env` sets it to the env's `reward_threshold`, if it has one.
        explore: After a stall, a novelty search looks for a fitter genome among new behaviours. If
            it finds one, a new search starts there. NEAT and networks of over 10,000 weights skip
            this.
        restart: Otherwise a new search starts from scratch.
    """

    enabled: bool = False
    patience: int = Field(30, ge=6)
    tolerance: float = Field(0.01, ge=0, lt=1)
    after_steps: int = Field(0, ge=0)
    solved_score: float | None = None
    explore: bool = True
    restart: bool = True
