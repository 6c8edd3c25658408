import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

import neuroevo


@pytest.mark.slow
def test_a_cnn_learns_snake_from_the_grid_on_most_seeds(tmp_path):
    from examples.networks import evolve_cnn

    runs = [evolve_cnn(40, out=tmp_path / str(seed), seed=seed, threads=1) for seed in range(3)]
    scores = [neuroevo.load(run.path, trust=True).evaluate(100).mean for run in runs]
    assert sorted(scores)[1] > 2
    assert runs[0].engine == "torch"


@pytest.mark.slow
def test_a_recurrent_policy_remembers_within_an_episode_and_forgets_between(tmp_path):
    from examples.networks import evolve_recurrent

    agent = evolve_recurrent(out=tmp_path).best
    assert agent.evaluate(100).mean == 1
    env, first_scores = agent.make_env(), {}
    for seed in range(8):
        observation, _ = env.reset(seed=seed)
        scores = agent.scores(observation).tolist()
        assert first_scores.setdefault(env.unwrapped.cue, scores) == scores
        for _ in range(5):
            observation, reward, *_ = env.step(agent.act(observation))
        assert reward == 1


@pytest.mark.slow
def test_cma_es_drives_the_engine():
    from examples.cma_es import main

    assert main(10).evaluate(100).mean > 10


@pytest.mark.slow
def test_map_elites_drives_the_engine():
    from examples.map_elites import main

    early, later = main(1).stats, main(10).stats
    assert later.num_elites > early.num_elites
    assert later.obj_max > early.obj_max


@pytest.mark.slow
def test_ppo_learns_our_snake():
    from examples.sb3_ppo import make_model, scores

    model = make_model()
    before = scores(model, episodes=50).mean()
    assert scores(model.learn(30_000), episodes=50).mean() > before + 1


def test_torchrl_collects_the_agents_own_games():
    from examples.torchrl_rollouts import collect

    agent, batch = neuroevo.load("snake-classic"), collect(600)
    assert batch["action"].tolist() == [agent.act(seen.numpy()) for seen in batch["observation"]]
    first_end = batch["next", "done"].flatten().nonzero()[0].item()
    fruit = (batch["next", "reward"][: first_end + 1] == 1).sum()
    length = batch["next", "observation"][first_end, -1] * 100
    assert fruit == length.round() - 1 > 5


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.slow
def test_a_game_from_outside_gets_the_envs_and_the_fused_engine(command):
    check_env(gym.make("examples.catch:Catch-v0").unwrapped)
    assert gym.make_vec("examples.catch:Catch-v0", 7, size=4).reset(seed=0)[0].shape == (7, 2)
    trained = command("train", "--env", "examples.catch:Catch-v0", "--target", 20, "--json").json
    assert (trained["engine"], trained["best_score"]) == ("fused", 20)
    assert command("evaluate", trained["run"]).is_refusal("examples.catch", "--trust")
    assert command("evaluate", trained["run"], "--trust", "--json").json["mean"] > 19
    assert command("render", trained["run"], "--trust", "--out", "catch.png").code == 0


@pytest.mark.slow
def test_an_rnn_balances_the_real_cart_pole_with_its_velocities_hidden(tmp_path):
    options = {"env": "examples.blind_cart_pole:BlindCartPole-v0", "target": 500, "threads": 1}
    run = neuroevo.evolve(**options, set={"policy.kind": "rnn"}, out=tmp_path)
    agent, env, steps = run.best, gym.make("CartPole-v1"), 0
    for seed in range(10):
        (seen, _), is_over = env.reset(seed=seed), False
        agent.reset()
        while not is_over:
            seen, _, *ends, _ = env.step(agent.act(seen[::2]))
            steps, is_over = steps + 1, any(ends)
    assert (run.engine, steps / 10 >= 475) == ("fused", True)


@pytest.mark.slow
def test_the_digits_are_learned_from_accuracy_alone(tmp_path):
    from examples.digits import main

    assert main(generations=100, out=tmp_path, threads=1) > 0.4  # chance is 0.1
