"""What `torchrun` has told this process, which can be read before torch is loaded."""

import os


def count() -> int:
    """How many ranks there are."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1


def is_follower() -> bool:
    """Whether this is any rank but 0, which leads and alone writes."""
    return count() > 1 and os.environ["RANK"] != "0"
