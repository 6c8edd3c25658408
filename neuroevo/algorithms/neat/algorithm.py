"""NEAT's generation: breed within species, score, and sort into species again."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms import arguments
from neuroevo.algorithms.algorithm import Algorithm
from neuroevo.algorithms.neat import breeding, census, innovations, selection, species
from neuroevo.algorithms.neat.population import Population
from neuroevo.algorithms.neat.settings import NEATSettings
from neuroevo.networks import Graph, GraphLayout, GraphModule, batched
from neuroevo.networks.layout import CONNECTION_COUNT, HIDDEN_COUNT, Rows
from neuroevo.networks.validation import survey
from neuroevo_envs.core.errors import InputError, choose


class _Brood(NamedTuple):
    """A generation that waits for its fitness."""

    genomes: Rows
    next_innovation: int
    ancestry: species.Species
    """The species that had children."""


class NEAT(Algorithm[NEATSettings]):
    """NEAT. It evolves networks' nodes and connections along with their weights.

    Args:
        inputs: How many inputs a network has.
        outputs: How many outputs. They are from 0 to 1, unless you set `output_activation`.
        seed: Decides everything random.
        device: Where the genomes that it gives out are kept. It breeds them on the CPU.
        **settings: Those of `algorithm.kind = "neat"` and of `policy.kind = "graph"`, such as
            `population` and `recurrent`.

    Raises:
        InputError: For an unknown setting or a wrong value.

    Examples:
        >>> neat = NEAT(inputs=2, outputs=1, population=150)
        >>> outputs = neat.forward(neat.ask(), [[0, 1], [1, 1]])  # [population, batch, outputs]
        >>> neat.tell(outputs[:, 0, 0] - outputs[:, 1, 0])
        >>> best = neat.champions(1)[0]
        >>> module, graph = neat.module(best), neat.graph(best).pruned()
    """

    supplied: ClassVar[tuple[str, ...]] = (*Algorithm.supplied, "inputs", "outputs")

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        seed: int = 0,
        device: torch.device | str = "cpu",
        **settings: Any,
    ) -> None:
        known = (*GraphLayout.model_fields, *self.settings_class.model_fields, "settings")
        settings = {choose(key, known, "key"): value for key, value in settings.items()}
        shape = {key: settings.pop(key) for key in GraphLayout.model_fields if key in settings}
        sizes = {"inputs": inputs, "outputs": outputs}
        self.layout = GraphLayout.parse({"output_activation": "sigmoid"} | shape | sizes)
        super().__init__(self.layout.genes, seed=seed, device=device, **settings)
        self._last = Population.unscored(self.layout, self.layout.blank(0))

    def forward(self, genomes: Tensor, inputs: Any) -> Tensor:
        """Run many networks at once. For recurrent ones this is a first step, with no memory.

        Args:
            genomes: [P, genes], as `ask` gives them.
            inputs: [batch, inputs] for all networks, or [P, batch, inputs].

        Returns:
            Outputs [P, batch, outputs].
        """
        return self._run(genomes, self._for_each(genomes, inputs, "batch")[:, None])[:, 0]

    def forward_steps(self, genomes: Tensor, inputs: Any) -> Tensor:
        """Run recurrent networks over a sequence, keeping their memory from step to step.

        Args:
            genomes: [P, genes], as `ask` gives them.
            inputs: [steps, batch, inputs] for all networks, or [P, steps, batch, inputs].

        Returns:
            Outputs [P, steps, batch, outputs].
        """
        return self._run(genomes, self._for_each(genomes, inputs, "steps", "batch"))

    def graph(self, genome: Tensor) -> Graph:
        """One genome's nodes and connections."""
        return Graph.of(self.layout, genome)

    def module(self, genome: Tensor) -> GraphModule:
        """One genome as a plain module. A recurrent one also takes and returns its memory."""
        return GraphModule(self.graph(genome), self.layout.memory_size)

    def species_sizes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Generations [G], and the size of each species then: [species so far, G], oldest first.

        A long run keeps every second generation, then every fourth, and so on.
        """
        return census.table(self._last.census)

    def champions(self, count: int | None = None) -> Tensor:
        last = self._last
        ranking = species.ranking(last.fitness) if self.generation else slice(None)
        best = np.arange(len(last.genomes))[ranking][:count]
        return torch.from_numpy(last.genomes[best]).to(self.device)

    def start_from(self, genomes: Tensor) -> None:
        survey(self.layout, rows := self.layout.rows(genomes))
        self._last = Population.unscored(self.layout, rows)

    def metrics(self) -> dict[str, float]:
        """Hidden nodes and enabled connections: the population's mean, and the champion's."""
        last = self._last
        genomes = last.genomes if self.generation else self.layout.blank(1)
        longest, best = (
            int(genomes[:, CONNECTION_COUNT].max()),
            last.fitness.argmax() if self.generation else 0,
        )
        nodes = genomes[:, HIDDEN_COUNT]
        connections = self.layout.connections(genomes)["is_enabled"][:, :longest].sum(1)
        return {
            "species": len(last.species.numbers),
            "species_threshold": last.threshold,
            "nodes": float(nodes.mean(dtype=float)),
            "connections": float(connections.mean(dtype=float)),
            "champion_nodes": int(nodes[best]),
            "champion_connections": int(connections[best]),
        }

    def forget_fitness(self) -> None:
        living = self._last.species
        afresh = living._replace(
            records=np.full_like(living.records, -np.inf), stagnant=0 * living.stagnant
        )
        self._last = self._last._replace(species=afresh)

    def _propose(self, generator: torch.Generator) -> Tensor:
        # Not the device's generator, so that a run breeds alike on any device.
        dice = np.random.default_rng(seeds.derive(self.seed, "breeding", self.generation))
        self._brood = self._breed(dice) if self.generation else self._found(dice)
        return torch.from_numpy(self._brood.genomes).to(self.device)

    def _found(self, dice: np.random.Generator) -> _Brood:
        """The first generation: minimal networks, or the given genomes and mutants of them."""
        last, size = self._last, self.settings.population
        if not len(last.genomes):
            minimal = breeding.minimal(self.layout, self.settings, dice)
            return _Brood(minimal, last.next_innovation, last.species)
        founders = np.arange(size) % len(last.genomes)
        parents = breeding.Parents(founders, founders, elites=min(len(last.genomes), size))
        return self._children_of(parents, last.species, dice)

    def _breed(self, dice: np.random.Generator) -> _Brood:
        last, settings = self._last, self.settings
        counts = selection.quotas(last.fitness, last.labels, last.species, settings)
        parents = selection.choose_parents(last.fitness, last.labels, counts, settings, dice)
        return self._children_of(parents, last.species.only(counts > 0), dice)

    def _children_of(
        self, parents: breeding.Parents, ancestry: species.Species, dice: np.random.Generator
    ) -> _Brood:
        last = self._last
        children, next_innovation = breeding.breed(
            self.layout, self.settings, last.genomes, parents, last.next_innovation, dice
        )
        return _Brood(children, next_innovation, ancestry)

    def _learn(self, fitness: Tensor) -> None:
        layout, settings, last = self.layout, self.settings, self._last
        genomes, next_innovation, ancestry = self._brood
        survey(layout, genomes)  # the caller has held them, and might have changed them
        told = fitness.cpu().numpy().copy()

        known = last.genomes[ancestry.leaders]
        labels = species.labels_of(layout, settings, genomes, known, last.threshold)
        living, labels = ancestry.succeeded(labels, told, last.next_species)
        if innovations.may_run_out(next_innovation, len(genomes)):
            genomes, next_innovation = innovations.without_gaps(layout, genomes)
        self._last = Population(
            genomes,
            told,
            labels,
            living,
            threshold=species.adapted(last.threshold, len(living.numbers), settings),
            next_species=max(last.next_species, int(living.numbers[-1]) + 1),
            next_innovation=next_innovation,
            census=census.counted(last.census, self.generation, living.numbers, labels),
        )

    def _shape(self) -> dict[str, Any]:
        return self.layout.model_dump(mode="json") | super()._shape()

    def _tensors(self) -> dict[str, Tensor]:
        tensors = self._last.tensors()
        return tensors | {"genomes": tensors["genomes"].to(self.device)}

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self._last = Population.of(self.layout, tensors, is_scored=self.generation > 0)

    def _for_each(self, genomes: Tensor, inputs: Any, *axes: str) -> Tensor:
        """`inputs` as [P, *axes, inputs]."""
        if not isinstance(genomes, Tensor):
            raise InputError(f"genomes should be a tensor, not {type(genomes).__name__}")
        given = arguments.numbers(inputs, "inputs", torch.float32, genomes.device)
        leading, size = given.shape[: -len(axes) - 1], self.layout.inputs
        is_whole = given.dim() > len(axes) and leading in ((), genomes.shape[:1])
        if not is_whole or given.shape[-1] != size:
            shape = ", ".join([*axes, str(size)])
            raise InputError(
                f"inputs should have shape [{shape}] or [{len(genomes)}, {shape}], "
                f"not {list(given.shape)}"
            )
        return given.expand(len(genomes), *given.shape[len(leading) :])

    def _run(self, genomes: Tensor, inputs: Tensor) -> Tensor:
        """[P, steps, batch, inputs] to [P, steps, batch, outputs]."""
        step = batched.bind(self.layout, genomes)
        memory = inputs.new_zeros(len(genomes), inputs.shape[2], self.layout.memory_size)
        outputs = inputs.new_empty(*inputs.shape[:3], self.layout.outputs)
        for time, seen in enumerate(inputs.unbind(1)):
            outputs[:, time], memory = step(seen, memory)
        return outputs
