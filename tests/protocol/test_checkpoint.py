import json
import os
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import neuroevo
from neuroevo import InputError
from neuroevo.runs import bundled

SHIPPED = bundled.checkpoints()["snake-classic"]


def with_header(path, **changes):
    with safe_open(SHIPPED, "pt") as file:
        header = json.loads(file.metadata()["neuroevo"])
    save_file(load_file(SHIPPED), path, {"neuroevo": json.dumps(header | changes)})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(b""), "damaged, or is not a checkpoint"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps({"genome": [1.0]})), "not a checkpoint"),
        (lambda path: save_file({"weight": torch.ones(3)}, path), "not a neuroevo checkpoint"),
        (
            lambda path: save_file({"a": torch.ones(1)}, path, {"neuroevo": "["}),
            "header cannot be read",
        ),
        (lambda path: with_header(path, format=99), "from a newer neuroevo"),
        (lambda path: with_header(path, generation=1), "checksum"),
        (lambda path: path.touch() or os.truncate(path, 2**39 + 1), "past the limit"),
    ],
)
def test_a_damaged_foreign_or_newer_file_is_refused(write, cause, tmp_path):
    write(tmp_path / "agent.safetensors")
    with pytest.raises(InputError, match=f"agent.safetensors.*{cause}"):
        neuroevo.load(tmp_path / "agent.safetensors")


@given(place=st.integers(0, SHIPPED.stat().st_size - 1), bit=st.integers(0, 7))
def test_a_flipped_bit_never_goes_unnoticed(place, bit, tmp_path):
    data = bytearray(SHIPPED.read_bytes())
    data[place] ^= 1 << bit
    (tmp_path / "agent.safetensors").write_bytes(data)
    try:
        agent = neuroevo.load(tmp_path / "agent.safetensors")
    except InputError:
        return
    original = neuroevo.load(SHIPPED)  # the bit did not matter, as in a float's 17th digit
    assert torch.equal(agent.genome, original.genome)
    assert agent.task == original.task


def test_an_unknown_name_or_path_suggests_the_nearest(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'snake-classic'"):
        neuroevo.load("snake-clasic")
    with pytest.raises(InputError, match=r"has no best\.safetensors"):
        neuroevo.load(tmp_path)
    with pytest.raises(InputError, match="there is no checkpoint at"):
        neuroevo.load(tmp_path / "gone.safetensors")
