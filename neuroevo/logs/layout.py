"""The names in a run folder."""

import itertools
import time
from pathlib import Path

CONFIG = "config.toml"
METRICS = "metrics.csv"
BEST = "best.safetensors"
LAST = "last.safetensors"
START = "start.safetensors"
CHAMPIONS = "champions"
LOCK = ".lock"


def champion(run: Path, generation: int) -> Path:
    return run / CHAMPIONS / f"{generation:06d}.safetensors"


def champions(run: Path) -> dict[int, Path]:
    """A run's champions by generation, earliest first."""
    paths = (path for path in (run / CHAMPIONS).glob("*.safetensors") if path.stem.isdecimal())
    return dict(sorted((int(p.stem), p) for p in paths if p == champion(run, int(p.stem))))


def unused_folder(name: str) -> Path:
    """A path under `runs/`, named after the time, at which there is nothing yet."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (Path("runs", f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
    return next(path for path in paths if not path.exists())
