"""Each policy's export is in tests/policies/test_contract.py."""

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box

from neuroevo.playing.actor import actor_of
from neuroevo.policies import Actions
from neuroevo.tools.exporting import onnx_graph
from tests.policies.exported import ROUNDING
from tests.tools.exporting.agents import seated


def test_without_the_extra_it_says_what_to_install(command, monkeypatch):
    monkeypatch.setattr(onnx_graph, "find_spec", lambda _: None)
    assert command("export", "snake-classic", "--out", "a.onnx").is_refusal("pip install '.[onnx]'")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_the_graphs_actions_are_in_the_box_and_are_those_of_act(dtype):
    low, high = np.array([[0.1, -0.3, 0.2, -1.1], [0.7, 0.9, 1.3, 0.1]]).astype(dtype)
    actions = Actions(box := Box(low, high, dtype=dtype))
    scores = torch.tensor([-50, 50, 0.3, torch.nan])[:, None].expand(4, 4)
    given = onnx_graph._within(actions.decode(scores), box).numpy()
    assert all(each in box for each in given)
    assert np.array_equal(given, actions.for_env(scores))


@pytest.mark.slow
def test_a_number_for_each_game_picks_the_champion_of_a_mixture(tmp_path):
    agent = seated("Masked", {"kind": "rnn", "hidden": [3], "sample": True}, [0.25, 0.5, 0.25])
    onnx_graph.export_onnx(actor := actor_of(agent), tmp_path / "a.onnx")
    given = {
        "observation": np.zeros(4, np.int64),
        "memory": np.ones((4, 3), np.float32),
        "action_mask": np.int8([[0, 1, 1]] * 4),
        "uniforms": np.float32([[0], [0], [1], [1]]),
        "game_uniform": np.float32([0.24, 0.26, 0.74, 0.76]),
    }
    actions, *outputs = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, given)
    step = actor.policy.bind_with_memory(actor.mixture.genomes[[0, 1, 1, 2]])
    for ours, theirs in zip(step(torch.zeros(4, 1), torch.ones(4, 1, 3)), outputs, strict=True):
        np.testing.assert_allclose(theirs, ours[:, 0], **ROUNDING)
    assert actions.tolist() == [1, 1, 2, 2]
