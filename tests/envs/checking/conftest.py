import gymnasium as gym
import pytest

from neuroevo_envs import GAMES, checking


@pytest.fixture(autouse=True)
def brief(monkeypatch, tmp_path):
    monkeypatch.setattr(checking, "_THOROUGH", checking._BRIEF)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for env_id in [each for each in GAMES if each.startswith("hunt")]:
        del GAMES[env_id], gym.registry[env_id]
