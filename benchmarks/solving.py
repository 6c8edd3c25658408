"""Time to a solved classic task against evosax. It needs the `bench` extra, and gymnax."""

from benchmarks.peers import compare


def main() -> None:
    compare(("jax", "gymnax", "evosax"), ("classic_solving",))
