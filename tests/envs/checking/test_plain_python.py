"""`NUMBA_DISABLE_JIT=1`, under which `print` and a debugger work in the rules."""

import pytest

from tests.envs.checking.games import write

PLAIN = {"NUMBA_DISABLE_JIT": "1"}
PLAY_EACH = """if True:
    import hashlib, warnings
    import gymnasium as gym
    from neuroevo_envs import GAMES
    from neuroevo_envs.core.observations import pack
    from neuroevo_envs.snake import Snake
    from typing import get_args

    warnings.simplefilter("error")
    sights = get_args(Snake.model_fields["observation"].annotation)
    cases = [(each, {}) for each in GAMES]
    cases += [("neuroevo/Snake-v0", {"observation": each, "rows": 4}) for each in sights]
    for env_id, settings in cases:
        env, seen = gym.make(env_id, **settings).unwrapped, []
        env.action_space.seed(0)
        seen.append(env.reset(seed=2**63 + 5))
        for _ in range(60):
            seen.append(env.step(env.action_space.sample()))
            if any(seen[-1][2:4]):
                seen.append(env.reset())
        # Compiled code may fuse a multiplication with an addition, which changes the last digits.
        rows = pack(env.observation_space, [each[0] for each in seen]).round(4) + 0
        told = rows.tolist(), [each[-1].get("score") for each in seen]
        print(env_id, settings, hashlib.sha256(repr(told).encode()).hexdigest())
"""


@pytest.mark.slow
def test_every_bundled_game_plays_as_it_does_compiled(python):
    plain, compiled = (python("-c", PLAY_EACH, env=env) for env in (PLAIN, None))
    assert plain.code == 0, plain.err
    assert plain.out.splitlines() == compiled.out.splitlines()
    assert len(plain.out.splitlines()) > 8


@pytest.mark.slow
def test_a_users_rules_can_print_and_be_traced_while_they_train(python, tmp_path):
    spying = "state.hunger += 1\n    print(f'hunger {state.hunger:02d}', [state.size])"
    env_id, file, _ = write(tmp_path, {"state.hunger += 1": spying})
    script = f"""if True:
        import sys
        from neuroevo.__main__ import run
        called = set()
        sys.setprofile(lambda frame, *_: called.add(frame.f_code))
        small = "--generations=1", "--set=algorithm.population=4"
        small += "--set=validation.episodes=2", "--set=validation.fresh_episodes=2"
        run("train", ["--env={env_id}", *small, "--out=run"])
        sys.setprofile(None)
        run("render", ["run", "--trust", "--out=game.gif"])
        run("check-game", ["{env_id}"])
        names = {{code.co_name for code in called if code.co_filename.endswith("{file}")}}
        print(sorted(names & {{"reset", "step", "observe"}}))
    """
    outcome = python("-c", script, env=PLAIN)
    assert outcome.code == 0, outcome.err
    assert "NUMBA_DISABLE_JIT is set, so the rules run as plain Python" in outcome.err
    assert "hunger 02 [np.int64(6)]" in outcome.out
    assert outcome.out.endswith("was not looked for.\n['observe', 'reset', 'step']\n")


@pytest.mark.slow
def test_an_index_out_of_range_is_named_there_too(python, tmp_path):
    env_id, file, _ = write(tmp_path, {"visits[state.x]": "visits[state.x + 1]"})
    outcome = python("-m", "neuroevo", "check-game", env_id, env=PLAIN)
    assert outcome.code == 2
    assert f"{file}, line 33, in step: index 6 is out of bounds" in outcome.err
