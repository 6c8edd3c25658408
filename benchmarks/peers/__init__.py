"""Other toolkits beside ours, all on one core. They come with the `bench` extra."""

from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version

from benchmarks.timing import one_core

PEERS = ("jax", "jumanji", "evosax", "evotorch")
COMPARISONS = ("steps", "breeding", "learning")


def compare(peers: Sequence[str], comparisons: Sequence[str]) -> None:
    try:
        print(", ".join(f"{peer} {version(peer)}" for peer in peers), end="\n\n")
    except PackageNotFoundError as error:
        print(
            f"Skipped, since {error.name} is missing. docs/reference/speed.md says what to install."
        )
        return
    with one_core():  # before JAX starts its threads
        for name in comparisons:
            import_module(f"{__name__}.{name}").main()


def main() -> None:
    compare(PEERS, COMPARISONS)
