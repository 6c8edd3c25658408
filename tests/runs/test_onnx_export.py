import numpy as np
import onnxruntime
import pytest
import torch

import neuroevo
from examples.networks import GridNet, Recurrent
from neuroevo.policies.inputs import pack
from neuroevo.runs import normalising, onnx_export

TOY = "tests.toy_envs:Toy-v0"
CASES = {
    "rule_table": {"evolution": "entity", "env": {"id": "neuroevo/Arena-v0"}, "policy": {}},
    "move_rater": {
        "env": {"id": "neuroevo/Snake-v0", "observation": "moves"},
        "policy": {"kind": "move_rater"},
    },
    "table": {
        "env": {"id": "neuroevo/GridWalker-v0"},
        "policy": {"kind": "table"},
        "algorithm": {"encoding": "choice"},
    },
    "normalised mlp": {
        "env": {"id": TOY, "sees": "far", "acts": "half_open"},
        "policy": {"normalise": True},
    },
    "composite mlp": {
        "env": {"id": TOY, "sees": "dict", "acts": "multi_discrete"},
        "policy": {"normalise": True},
    },
    "cnn": {
        "env": {"id": "neuroevo/Snake-v0", "observation": "grid"},
        "policy": {"kind": "module", "module": GridNet},
    },
    "recurrent": {
        "env": {"id": TOY, "sees": "discrete"},
        "policy": {"kind": "module", "module": Recurrent},
    },
}


def random_agent(table):
    experiment = neuroevo.load_experiment(table, {"algorithm.population": 2})
    policy = experiment.built_policy
    genome = experiment.algorithm.build(policy.genes, choices=policy.choices).ask()[0]
    statistics = (
        normalising.measure(experiment.env, 0)[0] if table["policy"].get("normalise") else {}
    )
    return experiment.open({"genome": genome} | statistics, neuroevo.engines.Compute())


@pytest.mark.parametrize("case", CASES)
def test_onnxruntime_picks_the_agents_actions_at_any_batch_size(case, tmp_path):
    agent = random_agent(CASES[case])
    onnx_export.export_onnx(agent, tmp_path / "agent.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "agent.onnx")
    space = agent.task.observation_space
    space.seed(0)
    dtype = session.get_inputs()[0].type.removeprefix("tensor(").removesuffix(")")

    def play(episode):
        agent.reset()
        return [(agent.scores(seen).numpy(), agent.act(seen)) for seen in episode]

    for count in (1, 37):
        episodes = [[space.sample() for _ in range(3)] for _ in range(count)]
        memory = [torch.zeros(count, 4).numpy()] * (case == "recurrent")
        for step, answers in enumerate(zip(*map(play, episodes), strict=True)):
            observations = pack(space, [episode[step] for episode in episodes])
            given = [observations if dtype == "float" else observations.astype(dtype), *memory]
            inputs = dict(zip(["observation", "memory"], given, strict=False))
            actions, scores, *memory = session.run(None, inputs)
            for ours, theirs in zip(zip(*answers, strict=True), (scores, actions), strict=True):
                np.testing.assert_allclose(theirs, ours, rtol=1e-4, atol=1e-3)
    assert len(np.unique(scores, axis=0)) > 1


def test_without_the_extra_it_says_what_to_install(command, monkeypatch):
    monkeypatch.setattr(onnx_export, "find_spec", lambda _: None)
    assert command("export", "snake-classic", "--out", "a.onnx").is_refusal("pip install '.[onnx]'")
