"""Stable-Baselines3's PPO on our snake.

python -m examples.sb3_ppo
"""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

SNAKE = "neuroevo_envs:neuroevo/Snake-v0"


def make_model(observation: str = "adjacent", seed: int = 0) -> PPO:
    # Seeds from 2**32 on are apart from those that `scores` plays.
    envs = make_vec_env(lambda: gym.make(SNAKE, observation=observation), n_envs=32)
    model = PPO(
        "MlpPolicy", envs, n_steps=64, batch_size=512, learning_rate=3e-3, gamma=0.95, seed=seed
    )
    envs.seed(2**32 + 1000 * seed)
    return model


def scores(model: PPO, observation: str = "adjacent", episodes: int = 1000) -> np.ndarray:
    """On the games that `neuroevo evaluate` plays, all at once in the native vector env."""
    envs = gym.make_vec(SNAKE, episodes, observation=observation)
    observations, _ = envs.reset(seed=0)
    final = np.full(episodes, -1)
    while (final < 0).any():
        actions, _ = model.predict(observations, deterministic=True)
        observations, _, terminated, truncated, info = envs.step(actions)
        final = np.where((final < 0) & (terminated | truncated), info["score"], final)
    return final


if __name__ == "__main__":
    print("mean score:", scores(make_model().learn(500_000)).mean())
