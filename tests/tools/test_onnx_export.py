"""Each policy's export is in tests/policies/test_contract.py."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from neuroevo.policies import Actions
from neuroevo.tools import onnx_export


def test_without_the_extra_it_says_what_to_install(command, monkeypatch):
    monkeypatch.setattr(onnx_export, "find_spec", lambda _: None)
    assert command("export", "snake-classic", "--out", "a.onnx").is_refusal("pip install '.[onnx]'")


@pytest.mark.parametrize("name", ["a.html", "a.tom", "a.toml", "a"])
def test_for_another_kind_of_file_it_offers_only_those_that_the_agent_has(command, name):
    outcome = command("export", "snake-classic", "--out", name)
    assert (outcome.code, outcome.err.strip().rpartition(". ")[2]) == (2, "End --out in .onnx")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_the_graphs_actions_are_in_the_box_and_are_those_of_act(dtype):
    low, high = np.array([[0.1, -0.3, 0.2, -1.1], [0.7, 0.9, 1.3, 0.1]]).astype(dtype)
    actions = Actions(box := Box(low, high, dtype=dtype))
    scores = torch.tensor([-50, 50, 0.3, torch.nan])[:, None].expand(4, 4)
    given = onnx_export._within(actions.decode(scores), box).numpy()
    assert all(each in box for each in given)
    assert np.array_equal(given, actions.for_env(scores))
