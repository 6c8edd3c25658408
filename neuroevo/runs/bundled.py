"""The experiments, checkpoints and entities that ship with the toolkit. It loads no torch."""

from pathlib import Path

from neuroevo.protocol import world
from neuroevo_envs.core.settings import read_toml

_ROOT = Path(__file__).parents[2]
# A wheel keeps these folders under one name of ours. A checkout has them at its top.
_HOME = _ROOT / "neuroevo_bundled" if (_ROOT / "neuroevo_bundled").is_dir() else _ROOT


def default_experiment() -> str:
    return world.installed().experiments[0]


def experiments() -> dict[str, Path]:
    return _by_name("experiments/*.toml")


def checkpoints() -> dict[str, Path]:
    return _by_name("checkpoints/*.safetensors")


def entities() -> dict[str, Path]:
    return _by_name("entities/*.toml")


def descriptions() -> dict[str, str]:
    return {name: read_toml(path)["description"] for name, path in experiments().items()}


def _by_name(pattern: str) -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in _HOME.glob(pattern)))
