"""An agent from self-play."""

import secrets
from contextlib import closing
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from neuroevo.engines import Compute
from neuroevo.engines.matches import CUT
from neuroevo.engines.seated.court import Fixtures
from neuroevo.engines.seated.movers import Player
from neuroevo.engines.seated.seating import Sides
from neuroevo.engines.seated.task import as_pettingzoo
from neuroevo.playing.agent import Agent, check_user_seeds
from neuroevo.playing.evaluation import Evaluation
from neuroevo.playing.film import Film
from neuroevo.playing.seated.contest import Contest, Entrant, Strategy
from neuroevo.protocol.evolution import Scene
from neuroevo.usercode.importing import import_named
from neuroevo_envs.core.errors import InputError, shown
from neuroevo_envs.core.observations import MASK
from neuroevo_envs.foreign.seated import Mover


class SeatedAgent:
    """A player from self-play, which can take any seat of its game.

    `neuroevo.load` and `run.best` give one. It may be a mixture of champions, and then draws one of
    them for each game.

    Args:
        strategy: Its game, its policies and its mixture of genomes.
        sides: The seats of each team.
        compute: The engine, device and threads that `evaluate` uses.
        verdict_episodes: How many games `verdict` plays.

    Examples:
        >>> import neuroevo
        >>> agent = neuroevo.load("connect-four")
        >>> env = agent.make_env()
        >>> env.reset(seed=0)
        >>> agent.reset()
        >>> env.step(agent.act(env.last()[0]))
    """

    def __init__(
        self, strategy: Strategy, sides: Sides, compute: Compute, *, verdict_episodes: int = 1000
    ) -> None:
        self.strategy, self.sides, self.compute = strategy, sides, compute
        self.task, self.lineup, self.mixture = strategy.task, strategy.lineup, strategy.mixture
        if (genes := self.mixture.genomes.shape[1]) != self.lineup.genes:
            raise InputError(
                f"the agent has {genes} genes, but with these settings its policy needs "
                f"{self.lineup.genes}. Leave out any change to the policy or to what the env "
                "observes"
            )
        self.lineup.check(self.mixture.genomes)
        self._verdict_episodes = verdict_episodes
        self.reset()

    @property
    def players(self) -> tuple[str, ...]:
        """The names of its game's seats."""
        return self.lineup.seating.names

    @property
    def genome(self) -> Tensor:
        """The one that the last `reset` drew."""
        return self.mixture.genomes[self._drawn]

    def make_env(self, **overrides: Any) -> Any:
        """Make its game as a PettingZoo env.

        Args:
            **overrides: Keywords for the env, such as `render_mode="rgb_array"`.
        """
        return as_pettingzoo(self.task).recipe.make(**overrides)

    def reset(self, seed: int | None = None) -> None:
        """Begin a game: clear any memory, and draw a champion from the mixture.

        Args:
            seed: Fixes the draw. By default it is random.
        """
        if not isinstance(seed, Integral | None):
            raise InputError(f"seed should be a whole number, not {shown(seed)}")
        self._seed = secrets.randbits(32) if seed is None else int(seed)
        self._drawn = int(self.mixture.drawn([self._seed], "own"))
        self._movers: dict[str, Mover] = {}

    def act(self, observation: Any, mask: Any = None, player: Any = None) -> Any:
        """Choose an action.

        Args:
            observation: One seat's observation, as the env gives it.
            mask: A flag for each action, set if it is legal. It is needed if the env has its mask
                in `info`.
            player: The seat's name. It is needed if the seats have different spaces, and it gives
                each seat its own memory.

        Returns:
            An action for `env.step`.

        Raises:
            InputError: If a needed mask or name is missing.
        """
        seating = self.lineup.seating
        if player is None and len(seating.roles) > 1:
            raise InputError(
                f"the seats of {self.task.id} differ, so act() needs the name of one, as in "
                f"player={seating.names[0]!r}"
            )
        holds_mask = isinstance(observation, dict) and MASK in observation
        if mask is None and not holds_mask and self.task.mask_source:
            raise InputError(
                f"{self.task.id} has an action mask, which act() was not given: pass "
                "mask=info['action_mask']"
            )
        if str(player) not in self._movers:
            seat = 0 if player is None else seating.seat_named(player)
            self._movers[str(player)] = self._genome_players[self._drawn].mover(seat, self._seed)
        return self._movers[str(player)](observation, {MASK: mask})

    def evaluate(self, episodes: int = 1000, seed: int = 0, against: Any = "random") -> Evaluation:
        """Score the agent against a rival. It takes the sides in turn.

        Args:
            episodes: How many games to play.
            seed: The first game's seed. A game's seed also decides which side the agent takes.
            against: Who takes all other seats: `"random"`, another agent, or a function from an
                observation to an action. In a game of one team, the agent takes every seat.

        Returns:
            The results. A score is the agent's own reward.

        Raises:
            InputError: If the rival cannot play this game, or makes an illegal move.
        """
        check_user_seeds(seed, episodes)
        with closing(self._contest(against)) as contest:
            own, others, steps = contest.play(self._fixtures(torch.arange(episodes) + seed))
        results = {"reward": own, "steps": steps.long()}
        limit = None if self.task.game else self.task.recipe.max_episode_steps
        if limit and (cut := steps >= limit).any():
            results[CUT] = cut
        if len(self.sides) > 1 and len(self.lineup.seating.roles) == 1:
            results |= {"won": own > others, "drawn": own == others, "lost": own < others}
        return Evaluation({k: v.numpy() for k, v in results.items()}, seed, contest.engine_name)

    def verdict(self) -> str:
        """The sentence on its score that `train` prints at the end."""
        headline = self.evaluate(self._verdict_episodes).headline()
        return headline.replace("It", "Against random play it", len(self.sides) > 1)

    def replay(self, seed: int = 0, against: Any = "random") -> Scene:
        """The very game that `evaluate` scores for this seed."""
        check_user_seeds(seed, 1)
        with closing(self._contest(against)) as contest:
            return contest.replay(self._fixtures(torch.tensor([seed])))

    def play(
        self, seed: int = 0, *, against: Any = "random", speed: float = 1, steps: int | None = 2000
    ) -> Film:
        """Record a game. A notebook shows the result, and its `save(path)` writes a file.

        Args:
            seed: Which game. It is the one that `evaluate` scores for this seed.
            against: The rival, as in `evaluate`.
            speed: How many times faster than the game's own pace.
            steps: Stop after this many steps. `None` records the whole game.
        """
        return Film(partial(self.replay, seed, against), speed, steps)

    def check_has_rivals(self) -> None:
        if len(self.sides) == 1:
            raise InputError(
                f"the agents of {self.task.id} play as one team, so there is no seat for a rival. "
                "If they are rivals, set seats.teams = 'none'"
            )

    @cached_property
    def _genome_players(self) -> list[Player]:
        return self.strategy.players(self.compute)

    def _contest(self, against: Any) -> Contest:
        if not isinstance(rival := entrant_for(against), str):
            self.check_has_rivals()
        return Contest([self.strategy, rival], self.strategy, self.sides, self.compute)

    def _fixtures(self, seeds: Tensor) -> Fixtures:
        return Fixtures.of(0, 1, seeds % len(self.sides), seeds)

    def __getstate__(self) -> dict[str, Any]:
        """A copy begins its game anew."""
        return {k: v for k, v in vars(self).items() if k != "_genome_players"} | {"_movers": {}}


def entrant_for(rival: Any) -> Entrant:
    """From what a user gives as a rival."""
    if isinstance(rival, SeatedAgent):
        return rival.strategy
    if isinstance(rival, Agent):
        raise InputError(f"an agent that was trained alone in {rival.task.id} cannot be a rival")
    if rival is None or (isinstance(rival, str) and rival.lower() == "random"):
        return "random"
    function = import_named(rival) if isinstance(rival, str) and ":" in rival else rival
    if not callable(function):
        raise InputError(
            "a rival should be 'random', an agent from self-play, or a function from an "
            f"observation to an action, not {shown(rival)}"
        )
    return function  # type: ignore[no-any-return]
