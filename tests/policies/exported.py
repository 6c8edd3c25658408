"""An agent's ONNX export, checked against the agent."""

import re
from pathlib import Path

import numpy as np
import onnxruntime

from neuroevo.playing.actor import actor_of
from neuroevo.tools.exporting.onnx_graph import export_onnx
from neuroevo_envs.core.observations import pack

ROUNDING = {"rtol": 1e-4, "atol": 1e-4}
"""Float32 has seven digits. Another order of summing, over a few layers and steps, costs three."""


def assert_onnx_acts_as(agent, path):
    """At two batch sizes, over three steps, and with random masks if the graph takes any."""
    export_onnx(actor_of(agent), path)
    assert not re.search(rb"\w\.py\b", Path(path).read_bytes())  # no path of this machine
    session = onnxruntime.InferenceSession(path)
    takes = {each.name: each.type[len("tensor(") : -1] for each in session.get_inputs()}
    space, dice = agent.task.observation_space, np.random.default_rng(0)
    space.seed(0)

    def play(episode, masks):
        agent.reset()
        steps = zip(episode, masks if "action_mask" in takes else [None] * 3, strict=True)
        return [(agent.scores(seen).numpy(), agent.act(seen, mask)) for seen, mask in steps]

    for count in (1, 17):
        episodes = [[space.sample() for _ in range(3)] for _ in range(count)]
        masks = dice.integers(2, size=(count, 3, agent.policy.actions.size), dtype=np.int8)
        memory = [np.zeros((count, agent.policy.memory_size), np.float32)]
        for step, answers in enumerate(zip(*map(play, episodes, masks), strict=True)):
            seen = pack(space, [episode[step] for episode in episodes])
            seen = seen if takes["observation"] == "float" else seen.astype(takes["observation"])
            given = {"observation": seen, "action_mask": masks[:, step]}
            given["memory"] = memory and memory[0]
            actions, scores, *memory = session.run(None, {name: given[name] for name in takes})
            for ours, theirs in zip(zip(*answers, strict=True), (scores, actions), strict=True):
                np.testing.assert_allclose(theirs, ours, **ROUNDING)
    assert len(np.unique(scores, axis=0)) > 1
