"""What a run's state tells of its detours."""

from neuroevo.protocol.snapshot import Snapshot


def events_in(state: Snapshot) -> list[str]:
    return list(state.get("stalls.events", ()))


def summary_of(state: Snapshot) -> list[str]:
    """A sentence for the end of a run that has started more than one search."""
    if (searches := state.get("stalls.searches", 1)) == 1:
        return []
    return [
        f"Its fitness levelled off, so it tried {searches} searches in all. Search "
        f"{state['stalls.leader']} was the fittest."
    ]
