"""gymnax's classic tasks, with a 16-unit tanh network for each genome and no auto-reset."""

from collections.abc import Callable

import gymnax
import jax
import jax.numpy as jnp

from benchmarks.peers.jax_networks import Dense, gene_count, layers_of

HIDDEN = 16


class Classic:
    def __init__(self, name: str, dense: Dense) -> None:
        self.env, self.settings = gymnax.make(name)
        self.limit = int(self.settings.max_steps_in_episode)
        self._actions, self._dense = self.env.action_space(self.settings), dense
        (inputs,) = self.env.observation_space(self.settings).shape
        self._sizes = inputs, HIDDEN, getattr(self._actions, "n", 1)
        self.genes = gene_count(self._sizes)

    def work(self, batch: int) -> Callable[[], int]:
        """A work for `rates`: so many random networks play up to the time limit."""
        key, play = jax.random.PRNGKey(0), jax.jit(jax.vmap(self.play_on))
        genomes, keys = jax.random.normal(key, (batch, self.genes)), jax.random.split(key, batch)
        return lambda: len(jax.block_until_ready(play(genomes, keys))) * self.limit

    def play_on(self, genome: jax.Array, key: jax.Array) -> jax.Array:
        """The total of all steps up to the time limit, even those past an episode's end."""
        step, start = self._stepper(genome, key), self._start(key)
        return jax.lax.scan(lambda now, _: (step(now), None), start, length=self.limit)[0][2]

    def play(self, genome: jax.Array, key: jax.Array) -> jax.Array:
        """An episode's total. Under vmap, the loop ends with the longest."""
        step, start = self._stepper(genome, key), self._start(key)
        return jax.lax.while_loop(lambda now: ~now[3] & (now[1].time < self.limit), step, start)[2]

    def _start(self, key: jax.Array):
        return *self.env.reset_env(key, self.settings), jnp.float32(0), jnp.bool_(False)

    def _stepper(self, genome: jax.Array, key: jax.Array):
        (first, first_biases), (last, last_biases) = layers_of(genome, self._sizes)

        def step(now):
            seen, state, total, _ = now
            hidden = jnp.tanh(self._dense(first, seen) + first_biases)
            scores = self._dense(last, hidden) + last_biases
            is_discrete = hasattr(self._actions, "n")
            action = scores.argmax() if is_discrete else self._actions.high * jnp.tanh(scores)
            seen, state, reward, ended, _ = self.env.step_env(key, state, action, self.settings)
            return seen, state, total + reward, ended

        return step
