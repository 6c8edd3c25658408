"""Other toolkits beside ours, all on one core. They come with the `bench` extra."""

from importlib import import_module
from importlib.metadata import PackageNotFoundError, version

from benchmarks.timing import one_core

PEERS = ("jax", "jumanji", "evosax", "evotorch", "neat-python", "stable-baselines3")
COMPARISONS = ("steps", "breeding", "learning", "cartpole", "ppo")


def main() -> None:
    try:
        print(", ".join(f"{peer} {version(peer)}" for peer in PEERS), end="\n\n")
    except PackageNotFoundError as error:
        print(f"Skipped, since {error.name} is missing: pip install '.[bench]'")
        return
    with one_core():  # before JAX starts its threads
        for name in COMPARISONS:
            import_module(f"{__name__}.{name}").main()
