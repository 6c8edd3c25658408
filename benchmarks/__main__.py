"""Runs `main()` of the benchmarks named, or of all."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from neuroevo_envs.core.errors import InputError, choose

MODULES = {module.name for module in pkgutil.iter_modules(benchmarks.__path__)}
NAMES = sorted(MODULES - {"__main__", "engine_work", "timing"})

try:
    chosen = [choose(name, NAMES, "benchmark") for name in sys.argv[1:]]
except InputError as error:
    sys.exit(f"error: {error}")
for name in chosen or NAMES:
    print(f"\n## {name}\n", flush=True)
    import_module(f"benchmarks.{name}").main()
