"""Steps a second of the classic tasks against gymnax. It needs the `bench` extra, and gymnax."""

from benchmarks.peers import compare


def main() -> None:
    compare(("jax", "gymnax"), ("classic_steps",))
