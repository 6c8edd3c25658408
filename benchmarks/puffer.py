"""Steps a second against PufferLib's C envs. It needs `pufferlib`, built with its Ocean envs."""

from benchmarks.peers import compare


def main() -> None:
    compare(("pufferlib",), ("puffer_steps",))
