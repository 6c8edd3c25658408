"""Runs `main()` of the benchmarks named, or of all."""

import sys
from importlib import import_module
from pathlib import Path

from neuroevo_envs.errors import InputError, choose

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("[!_]*.py") if "def main(" in path.read_text()
)

try:
    chosen = [choose(name, NAMES, "benchmark") for name in sys.argv[1:]]
except InputError as error:
    sys.exit(f"error: {error}")
for name in chosen or NAMES:
    print(f"\n## {name}\n", flush=True)
    import_module(f"benchmarks.{name}").main()
