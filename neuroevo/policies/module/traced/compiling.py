"""A program as SIMD code, in both of the forms that `compiled_network.py` describes.

Dense layers are the built-in networks' own. Every step reads numbers that lie side by side, and
writes whole vectors. Where its operands lie apart, they are copied together first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neuroevo.policies.compiled_network import ABREAST, ALONE, Form, compile_layer
from neuroevo.policies.compiled_perceptron import standardiser
from neuroevo.policies.inputs import Inputs
from neuroevo.policies.module.traced import steps
from neuroevo.policies.module.traced.arithmetic import FUNCTIONS
from neuroevo.policies.module.traced.program import Ids, Program, Step
from neuroevo.policies.module.traced.steps import SCRATCH, SEEN, WEIGHTS, Place
from neuroevo.policies.policy import Abreast, CompiledPolicy, Rate
from neuroevo.policies.spaces import Actions
from neuroevo_envs.core.observations import is_binary

_NOWHERE = -1


def compile_program(
    program: Program, genes: int, inputs: Inputs, actions: Actions
) -> CompiledPolicy:
    """Its shared weights are those of `inputs`, and then the program's that are no genes."""
    alone = CompiledPolicy.rating(actions, *_Layout(program, inputs, ALONE).finished(genes))
    if inputs.has_one_hot:  # each lane would need other weights
        return alone
    return alone._replace(abreast=_Layout(program, inputs, ABREAST).finished(genes))


class _Layout:
    """Gives each number of a program its place, and each step its code."""

    def __init__(self, program: Program, inputs: Inputs, form: Form) -> None:
        self._program, self._inputs, self._form = program, inputs, form
        self._code: list[Rate] = []
        self._arrays, self._places = np.full(program.size, SCRATCH), np.full(program.size, _NOWHERE)
        self._arrays[program.weights] = WEIGHTS
        self._sizes = {WEIGHTS: 0, SCRATCH: 0}
        self._put(program.memory, SCRATCH)
        self._statistics = np.arange(len(inputs.shifts_and_scales()))
        self._packed = self._standardised()
        if not inputs.has_one_hot:
            self._arrays[program.inputs] = self._packed.array
            self._places[program.inputs] = self._packed.start + np.arange(inputs.size)
        self._layers: dict[bytes, tuple[int, bool]] = {}
        """By its weights, where a dense layer has them, and whether it is a dot product."""
        self._place_layers()

    def finished(self, genes: int) -> Abreast:
        program, form = self._program, self._form
        for step in program.steps:
            (self._dense if step.kind == "dense" else self._simple)(step)
        # The engine writes over the scores, and the next memory may be made of the last.
        scores = self._operand(program.scores, [SCRATCH])
        if scores.start < len(program.memory):
            scores = self._gathered(program.scores)
        if count := len(program.memory):
            start, everything = self._gathered(program.next_memory).start, np.arange(count)
            self._code.append(steps.copying(form, SCRATCH, start + everything, everything))

        slots = self._places[program.weights]
        if (is_unused := slots == _NOWHERE).any():
            slots[is_unused] = self._room(WEIGHTS, 1)
        shared = np.concat([self._statistics, slots[genes:]], dtype=np.int32)
        sizes = self._sizes[WEIGHTS], self._sizes[SCRATCH]
        rate = steps.in_turn(self._code)
        return Abreast(rate, scores.start, slots[:genes].astype(np.int32), shared, *sizes)

    def _standardised(self) -> Place:
        if not len(self._statistics):
            return Place(SEEN, 0)
        count = len(self._inputs.values.widths)
        encode = standardiser(self._form, self._inputs.values, self._room(WEIGHTS, 2 * count))
        start = self._room(SCRATCH, count)
        self._code.append(steps.encoding(self._form, encode, count, start))
        return Place(SCRATCH, start)

    def _place_layers(self) -> None:
        """Before any other step, which can read a weight wherever it lies."""
        layers = [step for step in self._program.steps if step.kind == "dense"]
        for step in layers:
            _, matrix, biases = step.operands
            if matrix.tobytes() not in self._layers:
                self._layers[matrix.tobytes()] = self._sizes[WEIGHTS], self._is_dot(step, layers)
                _, layout, size = self._layer(step, 0)
                self._places[np.append(matrix, biases)] = self._room(WEIGHTS, size) + layout

    def _is_dot(self, step: Step, layers: Sequence[Step]) -> bool:
        """That form reads whole vectors, so it needs another layer's, whose padding is finite."""
        inputs, matrix, _ = step.operands
        return (
            step.function == "identity"
            and sum(np.array_equal(each.operands[1], matrix) for each in layers) == 1
            and any(np.array_equal(each.results, inputs) for each in layers)
        )

    def _layer(self, step: Step, results_at: int) -> Any:
        inputs, matrix, _ = step.operands
        weights_at, may_be_dot = self._layers[matrix.tobytes()]
        is_raw = self._packed.array == SEEN and np.array_equal(inputs, self._program.inputs)
        return compile_layer(
            (len(inputs), len(matrix)),
            FUNCTIONS[step.function].compiled,
            self._form,
            (weights_at, results_at),
            digits=self._inputs.values if self._is_sparse(step) else None,
            is_board=is_raw and is_binary(self._inputs.space),
            may_be_dot=may_be_dot,
        )

    def _is_sparse(self, step: Step) -> bool:
        return self._inputs.has_one_hot and np.array_equal(step.operands[0], self._program.inputs)

    def _dense(self, step: Step) -> None:
        anywhere = WEIGHTS, SEEN, SCRATCH  # no other step takes observations of every dtype
        inputs = (
            self._packed if self._is_sparse(step) else self._operand(step.operands[0], anywhere)
        )
        forward, *_ = self._layer(step, self._put(step.results, SCRATCH))
        self._code.append(steps.feeding(forward, inputs))

    def _simple(self, step: Step) -> None:
        function, count = FUNCTIONS[step.function], len(step.results)
        is_by_vector = step.kind == "map" and function.takes_lanes
        given = [self._operand(ids.ravel(), is_by_vector=is_by_vector) for ids in step.operands]
        start = self._put(step.results, SCRATCH)
        if step.kind == "map":
            self._code.append(steps.mapping(self._form, function, given, count, start))
        else:
            shape = step.operands[0].shape
            self._code.append(steps.folding(self._form, function, given[0], shape, start))

    def _operand(
        self, ids: Ids, arrays: Sequence[int] = (WEIGHTS, SCRATCH), *, is_by_vector: bool = False
    ) -> Place:
        """Where these lie side by side, in one of `arrays`."""
        self._place_missing(ids)
        place = Place(int(self._arrays[ids[0]]), int(self._places[ids[0]]))
        is_in_a_row = (self._arrays[ids] == place.array).all() and np.array_equal(
            self._places[ids], place.start + np.arange(len(ids))
        )
        end = place.start + self._form.padded(len(ids))
        overruns = is_by_vector and end > self._sizes.get(place.array, 0)
        return (
            place if is_in_a_row and place.array in arrays and not overruns else self._gathered(ids)
        )

    def _gathered(self, ids: Ids) -> Place:
        self._place_missing(ids)
        start = self._room(SCRATCH, len(ids))
        for array in np.unique(self._arrays[ids]).tolist():
            which = np.flatnonzero(self._arrays[ids] == array)
            self._code.append(
                steps.copying(self._form, array, self._places[ids[which]], start + which)
            )
        return Place(SCRATCH, start)

    def _place_missing(self, ids: Ids) -> None:
        """Weights get their places when first read, and one-hot inputs are spelled out then."""
        missing = ids[self._places[ids] == _NOWHERE]
        if (self._arrays[missing] != WEIGHTS).any():
            start = self._put(self._program.inputs, SCRATCH)
            self._code.append(steps.spelling_out(self._inputs.values, self._packed, start))
        weights = missing[self._arrays[missing] == WEIGHTS]
        self._put(weights[np.sort(np.unique(weights, return_index=True)[1])], WEIGHTS)

    def _put(self, ids: Ids, array: int) -> int:
        start = self._room(array, len(ids))
        self._places[ids] = start + np.arange(len(ids))
        return start

    def _room(self, array: int, size: int) -> int:
        start = self._sizes[array]
        self._sizes[array] += self._form.padded(size)
        return start
