"""Your own torch modules as policies: a small CNN on snake's grid, and a recurrent network.

python -m examples.networks
"""

import gymnasium as gym
import torch
from torch import Tensor, nn

import neuroevo


class GridNet(nn.Module):
    """Finds features in each cell, and scores the moves from those around the head."""

    def __init__(self, channels: int = 8) -> None:
        super().__init__()
        self.look = nn.Conv2d(4, channels, kernel_size=5, padding=2)
        self.choose = nn.Linear(channels + 2, 4)

    def forward(self, grid: Tensor) -> Tensor:
        head, _, fruit = grid.unbind(1)
        on_board = torch.ones_like(grid[:, :1])  # the padding lacks it, which shows the walls
        features = self.look(torch.cat([grid, on_board], 1)).tanh()
        at_head = (features * head[:, None]).sum((2, 3))
        # Where the fruit is beyond the kernel's reach, its direction still shows.
        bearing = [(fruit - head).sum(axis).cumsum(1).sum(1).sign() for axis in [1, 2]]
        return self.choose(torch.cat([at_head, torch.stack(bearing, 1)], 1))


class Recurrent(nn.Module):
    """`memory_size` makes it recurrent. The memory is zero at the start of each episode."""

    def __init__(self, observation_space: gym.Space, action_space: gym.spaces.Discrete) -> None:
        super().__init__()
        self.memory_size = 4
        self.update = nn.Linear(gym.spaces.flatdim(observation_space) + self.memory_size, 4)
        self.choose = nn.Linear(self.memory_size, int(action_space.n))

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory = self.update(torch.cat([observation, memory], 1)).tanh()
        return self.choose(memory), memory


class Recall(gym.Env):
    """Shows a cue once, and five steps later rewards the action that matches it."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return torch.tensor([2.0 * self.cue - 1]).numpy(), {}

    def step(self, action):
        self.steps += 1
        is_over = self.steps == 5
        return torch.zeros(1).numpy(), float(is_over and action == self.cue), is_over, False, {}


gym.register("Recall-v0", Recall)


def evolve_cnn(generations: int = 100, **options) -> neuroevo.Run:
    board = {"rows": 6, "cols": 6, "starve_after": 15}
    experiment = {
        "env": {"id": "neuroevo/Snake-v0", "observation": "grid", **board},
        "policy": {"kind": "module", "module": GridNet, "arguments": {"channels": 4}},
        "algorithm": {"kind": "es", "population": 64, "sigma": 0.3, "learning_rate": 0.15},
        "fitness": {"episodes": 3},
    }
    return neuroevo.evolve(experiment, generations=generations, **options)


def evolve_recurrent(generations: int = 100, **options) -> neuroevo.Run:
    changes = {"policy.kind": "module", "policy.module": Recurrent, "fitness.episodes": 4}
    return neuroevo.evolve(
        env="Recall-v0", set=changes, generations=generations, target=1, **options
    )


if __name__ == "__main__":
    print("CNN:", evolve_cnn().best.verdict())
    print("Recurrent:", evolve_recurrent().best.verdict())
