"""Volleyball against EvoJAX's, and Connect Four against Pgx's, on one core."""

from benchmarks.peers import compare


def main() -> None:
    compare(("jax", "evojax", "pgx"), ("two_player_steps",))
