"""What a window or a file should show, drawn by stepping an env directly."""

import neuroevo


def frames_of(checkpoint, seed, steps):
    agent = neuroevo.load(checkpoint)
    env = agent.make_env(render_mode="rgb_array")
    observation, _ = env.reset(seed=seed)
    frames = [env.render()]
    for _ in range(steps):
        observation, *_ = env.step(agent.act(observation))
        frames.append(env.render())
    return frames
