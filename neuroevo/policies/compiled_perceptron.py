"""The compiled form of `mlp` and `rnn`: memory and standardised inputs, then a network."""

from collections.abc import Callable

import numpy as np

from neuroevo.policies.compiled_network import ABREAST, ALONE, Form, compile_network
from neuroevo.policies.inputs import MAX_DEVIATIONS, Inputs
from neuroevo.policies.network import Network
from neuroevo.policies.policy import Abreast, CompiledPolicy, Floats
from neuroevo.policies.spaces import Actions
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import maximum, minimum
from neuroevo_envs.core.observations import Values, is_binary


def compile_perceptron(
    inputs: Inputs, network: Network, actions: Actions, memory: int = 0
) -> CompiledPolicy:
    """With `memory`, the network's first inputs are what its first layer gave a step before."""
    alone = CompiledPolicy.rating(actions, *_in_form(ALONE, inputs, network, memory))
    if inputs.has_one_hot:  # each lane would need other weights
        return alone
    return alone._replace(abreast=_in_form(ABREAST, inputs, network, memory))


def _in_form(form: Form, inputs: Inputs, network: Network, memory: int) -> Abreast:
    count, get, put = len(inputs.values.widths), form.get, form.put
    is_standardised = inputs.statistics is not None
    is_copied = bool(memory or is_standardised)
    hidden_at = form.padded(memory + count) if is_copied else 0
    forward, scores_at, slots, shared_at, scratch_size = compile_network(
        network,
        form,
        scratch_at=hidden_at,
        digits=_after(memory, inputs.values) if inputs.has_one_hot else None,
        is_board=not is_copied and is_binary(inputs.space),
    )
    encode = standardiser(form, inputs.values, shared_at) if is_standardised else copier(form)

    @compiled
    def rate_directly(weights: Floats, observation: Floats, scratch: Floats) -> None:
        forward(weights, observation, 0, scratch)

    @compiled
    def rate(weights: Floats, observation: Floats, scratch: Floats) -> None:
        for value in range(count):
            put(scratch, memory + value, encode(weights, observation, value))
        forward(weights, scratch, 0, scratch)
        for unit in range(memory):
            put(scratch, unit, get(scratch, hidden_at + unit))

    shared_slots = shared_at + np.arange(2 * count * is_standardised, dtype=np.int32)
    sizes = form.padded(shared_at + len(shared_slots)), scratch_size
    return Abreast(rate if is_copied else rate_directly, scores_at, slots, shared_slots, *sizes)


def _after(memory: int, values: Values) -> Values:
    """`values`, with so many plain numbers before them."""
    plain = False, False, 0, 1
    return Values(*(np.append(np.full(memory, p), c) for c, p in zip(values, plain, strict=True)))


def copier(form: Form) -> Callable[[Floats, Floats, int], object]:
    get = form.get

    @compiled
    def copy(weights: Floats, observation: Floats, value: int) -> object:
        return get(observation, value)

    return copy


def standardiser(form: Form, values: Values, at: int) -> Callable[[Floats, Floats, int], object]:
    get, count = form.get, len(values.widths)
    limits = np.where(values.is_digit, np.inf, MAX_DEVIATIONS).astype(np.float32)

    @compiled
    def standardise(weights: Floats, observation: Floats, value: int) -> object:
        shifted = get(observation, value) - get(weights, at + value)
        scaled = shifted * get(weights, at + count + value)
        return minimum(maximum(scaled, -limits[value]), limits[value])

    return standardise
