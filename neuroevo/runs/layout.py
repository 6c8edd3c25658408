"""The names in a run folder."""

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
    paths = (run / CHAMPIONS).glob("*.safetensors")
    return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))
