"""`play`, without a window."""

import pytest

from neuroevo.engines import Task
from neuroevo.viewing.windows.controls import Keys
from neuroevo.viewing.windows.human import HumanGame
from neuroevo_envs.canvas import pygame
from tests.viewing.frames import words_in
from tests.viewing.test_windows import SEED


def tap(game, *keys):
    for key in keys:
        assert game.press(key)
        game.release(key)


def test_keys_queue_up_and_a_repeated_one_counts_once():
    game = HumanGame(Task("neuroevo/Snake-v0"), SEED, pace=7)
    assert not game.advance()
    tap(game, pygame.K_w, pygame.K_w, pygame.K_UP, pygame.K_d, pygame.K_UP)
    heads = [game.advance() and game.live.env.unwrapped.body[0] for _ in range(4)]
    assert heads == [(4, 5), (4, 6), (3, 6), (2, 6)]


def test_a_key_that_is_held_repeats_after_a_while():
    keys = Keys(["left", "stay", "right"], 0, rate=10, idle=1, keeps_going=False)
    assert keys.take() is None
    keys.press(pygame.K_RIGHT)
    assert [keys.take() for _ in range(5)] == [2, 1, 1, 2, 2]
    keys.release(pygame.K_RIGHT)
    assert keys.take() == 1


@pytest.mark.parametrize(
    ("names", "idle", "legend"),
    [
        (["glide", "flap"], 0, ["0: glide", "Space: flap"]),
        (["wait", "drop"], 0, ["0: wait", "Space: drop"]),
        (["turn left", "left", "dig"], None, ["0: turn left", "Left: left", "2: dig"]),
        (["action 0", "action 1"], None, ["Left: action 0", "Right: action 1"]),
        (["noop", "fire", "right"], 0, ["0: noop", "Space: fire", "Right: right"]),
    ],
)
def test_an_action_gets_the_key_that_its_name_suggests(names, idle, legend):
    assert Keys(names, 0, 10, idle, keeps_going=False).legend() == legend


def test_digits_play_an_env_that_is_not_ours_and_its_mask_is_kept():
    game, env = HumanGame(Task("Taxi"), 3), Task("Taxi").make_env()
    _, info = env.reset(seed=3)
    mask = info["action_mask"].tolist()
    tap(game, pygame.K_0 + mask.index(0), pygame.K_0 + mask.index(1))
    game.advance()
    assert (game.live.steps, "not allowed" in game.status()) == (0, True)
    game.advance()
    assert (game.live.observation, game.live.score) == env.step(mask.index(1))[:2]
    assert not game.advance()
    assert any("5: action 5" in text for text in words_in(game))


def test_an_action_of_several_parts_is_picked_from_a_menu():
    game = HumanGame(Task("tests.toy_games:Echo-v0", acts="multi_discrete"), 1)
    size = game.draw().size
    tap(game, pygame.K_RIGHT, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RETURN)
    assert game.advance()
    assert game.live.score == 1 * 2 + 1  # Echo pays the index of (1, 1) among 3 × 2
    assert game.draw().size == size


def test_a_users_own_game_runs_in_real_time_on_its_idle_action():
    game = HumanGame(Task("examples.catch:Catch-v0"), 0)
    tap(game, pygame.K_LEFT)
    paddles = [game.advance() and game.live.env.unwrapped.state.paddle for _ in range(3)]
    assert paddles == [3, 3, 3]
