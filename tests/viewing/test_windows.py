"""Real key events in real windows, and the same controls without one."""

import signal

import gymnasium as gym
import numpy as np
import pytest

import neuroevo
from neuroevo.viewing.human import HumanGame
from neuroevo.viewing.playback import Playback
from neuroevo_envs import make_game
from neuroevo_envs.canvas import pygame
from tests.reference.snake import Snake
from tests.screen import wait_until
from tests.viewing.frames import frames_of

UP, RIGHT, DOWN, LEFT = range(4)
SEED = next(
    seed for seed in range(99_999) if Snake(seed).body == [(5, 5)] and min(Snake(seed).fruit) > 6
)


def test_a_person_plays_against_an_agent_with_quick_keys(screen, spawn):
    env = gym.make("neuroevo/Snake-v0", starve_after=50, render_mode="rgb_array")
    env.reset(seed=SEED)
    start = env.render()
    for action in (UP, LEFT, DOWN, LEFT):
        env.step(action)
    process = spawn(
        "-m", "neuroevo.play", "snake", "--against", "snake-classic", "--seed", SEED, env=screen.env
    )
    screen.focus("neuroevo: snake", process)
    wait_until(lambda: screen.shows(np.hstack([start, start])))

    screen.keys("space", "Up", "a", "s", "Left", *["period"] * 4)
    wait_until(
        lambda: screen.shows(np.hstack([env.render(), frames_of("snake-classic", SEED, 4)[-1]]))
    )

    while not env.step(LEFT)[2]:
        pass
    screen.keys("plus", "plus", "space")
    wait_until(lambda: screen.shows(env.render()))
    screen.keys("r")
    wait_until(lambda: screen.shows(np.hstack([start, start])))
    screen.keys("Escape")
    assert process.wait() == 0


def test_render_pauses_steps_and_moves_to_the_next_game(screen, spawn):
    process = spawn(
        "-m", "neuroevo.render", "snake-classic", "--panel", "--seed", 8, env=screen.env
    )
    screen.focus("neuroevo: snake-classic", process)
    screen.keys("space", "r", "Right", "Right", "Right")
    third, next_start = frames_of("snake-classic", 8, 3)[-1], frames_of("snake-classic", 9, 0)[0]
    wait_until(lambda: screen.shows(third))
    screen.keys("n")
    wait_until(lambda: screen.shows(next_start))
    screen.keys("q")
    assert process.wait() == 0


def test_watch_opens_a_window_that_ends_with_the_run(screen, spawn):
    flags = ["--watch", "--generations", 10**6, "--threads", 1, "--set", "algorithm.population=10"]
    process = spawn("-m", "neuroevo.train", "snake-classic", *flags, env=screen.env)
    screen.focus("neuroevo: .*snake-classic", process)
    wait_until(lambda: (screen.picture() == (150, 240, 160)).all(2).any())  # the head's colour
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    wait_until(lambda: not screen.windows("neuroevo"))


def test_keys_queue_up_and_a_held_key_counts_once():
    game = HumanGame(make_game("neuroevo/Snake-v0"), SEED, pace=7)
    assert not game.advance()
    for key in (pygame.K_w, pygame.K_w, pygame.K_UP, pygame.K_d, pygame.K_UP):
        game.press(key)
    heads = [game.advance() and game.env.body[0] for _ in range(4)]
    assert heads == [(4, 5), (4, 6), (3, 6), (2, 6)]


@pytest.mark.parametrize(
    ("keys", "steps"),
    [([], 20), ([pygame.K_PLUS] * 2, 40), ([pygame.K_MINUS] * 2, 10), ([pygame.K_SPACE], 0)],
)
def test_a_second_plays_as_many_steps_as_the_speed_says(keys, steps):
    playback = Playback("", neuroevo.load("snake-classic").replay)
    for key in keys:
        playback.press(key)
    for _ in range(101):
        playback.elapse(0.01)
    assert playback.scene.steps == steps
