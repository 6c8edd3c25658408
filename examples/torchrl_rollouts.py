"""Collecting snake rollouts with TorchRL.

python -m examples.torchrl_rollouts
"""

from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper

import neuroevo


def collect(frames: int = 5000) -> TensorDictBase:
    agent = neuroevo.load("snake-classic")
    env = GymWrapper(agent.make_env(), categorical_action_encoding=True)
    env.set_seed(0)
    policy = TensorDictModule(
        lambda seen: agent.module(seen).argmax(-1), ["observation"], ["action"]
    )
    sizes = {"frames_per_batch": frames, "total_frames": frames}
    collector = Collector(env, policy, **sizes, auto_register_policy_transforms=False)
    (batch,) = collector
    collector.shutdown()
    return batch


if __name__ == "__main__":
    rollouts = collect()
    print(f"{rollouts['next', 'done'].sum()} games ended in {len(rollouts)} steps")
