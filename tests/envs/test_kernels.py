import types

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from neuroevo_envs.compiled import bitboard, compiled, kernel, kernels, plain
from neuroevo_envs.compiled.digest import digest_of
from neuroevo_envs.compiled.lanes import above, count_set, load, total_except

KERNEL = """
import sys, helper
from neuroevo_envs.compiled import kernel

def make(function, factor):
    def scaled(x):
        return factor * function(x)
    return kernel(scaled)

for factor in (1, 10):
    scaled = make(helper.outer, factor)
    print(scaled(1), "compiled" if scaled.stats.cache_misses else "cached")
print("compiler" if "numba.np.arraymath" in sys.modules else "light")

@kernel
def speak(x):
    helper.say(x)
speak(7)
"""
HELPER = """
from neuroevo_envs.compiled import compiled
import inner

@compiled
def outer(x):
    return inner.add(x)

@compiled
def say(x):
    print("said", x)
"""
INNER = """
from neuroevo_envs.compiled import compiled

@compiled
def add(x):
    return x + {}
"""


def test_a_warm_start_compiles_nothing_and_an_edit_elsewhere_is_never_stale(python, tmp_path):
    def run(addend):
        (tmp_path / "inner.py").write_text(INNER.format(addend))
        return python("-B", "main.py").out.split()

    (tmp_path / "main.py").write_text(KERNEL)
    (tmp_path / "helper.py").write_text(HELPER)
    assert run(1) == ["2", "compiled", "20", "compiled", "compiler", "said", "7"]
    assert run(1) == ["2", "cached", "20", "cached", "light", "said", "7"]
    assert run(2) == ["3", "compiled", "30", "compiled", "compiler", "said", "7"]


def triple(x):
    return 3 * x


def flipped(data):
    return data[:999] + bytes([data[999] ^ 1]) + data[1000:]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-1], flipped])
def test_a_damaged_cache_is_rebuilt(damage, tmp_path, monkeypatch):
    def compiles():
        monkeypatch.setattr(kernels, "_kernels", {})
        assert kernel(triple)(2) == 6
        return bool(kernel(triple).stats.cache_misses)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [compiles(), compiles()] == [True, False]
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(damage(path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_kernel_with_nowhere_to_be_cached_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert kernel(namespace["double"])(4) == 8


def measure(boards, n):
    board = bitboard.read(boards[0].cells)
    row, col = bitboard.nth_cell(board, n)
    region = bitboard.flood(bitboard.single(board, (row, col)), board)
    return row, col, count_set(region), bitboard.euler_number(board)


@given(arrays(bool, (16, 16), fill=st.nothing()).filter(np.any), st.integers(0, 255))
def test_bitboards_agree_with_scipys_labelling(cells, n):
    n %= cells.sum()
    boards = np.array([(bitboard.pack(cells),)], [("cells", bitboard.field(16))])
    labels, regions = ndimage.label(cells)
    _, outside = ndimage.label(np.pad(~cells, 1, constant_values=True), np.ones((3, 3)))
    row, col = np.argwhere(cells)[n]
    expected = row, col, (labels == labels[row, col]).sum(), regions - (outside - 1)
    assert kernel(measure)(boards, n) == expected


def split_at(values, limit):
    bits = above(load(values, 0), limit)
    return bits, total_except(load(values, 0), bits)


@given(arrays(np.int32, 16, elements=st.integers(-(10**6), 10**6)), st.integers(-9, 9))
def test_lanes_above_a_limit_are_flagged_and_left_out_of_a_total(values, limit):
    bits = sum(1 << lane for lane, value in enumerate(values) if value > limit)
    expected = bits, values[values <= limit].sum()
    assert kernel(split_at)(values, limit) == expected
    stand_ins = plain.PRIMITIVES
    assert (stand_ins["above"](values, limit), stand_ins["total_except"](values, bits)) == expected


@pytest.mark.parametrize(
    ("reach", "source"),
    [
        ("package.deep.helper.add(x)", "@compiled\ndef add(x): return x + {}"),
        ("x + package.deep.helper.AMOUNT", "AMOUNT = {}"),
        ("x + captured.deep.helper.AMOUNTS[0]", "import numpy\nAMOUNTS = numpy.array([{}])"),
        ("x + package.deep.helper.Size.BIG", "import enum\nclass Size(enum.IntEnum): BIG = {}"),
    ],
)
def test_an_edit_behind_a_dotted_name_changes_the_digest(reach, source):
    def digest(amount):
        helper = types.ModuleType("package.deep.helper")
        vars(helper)["compiled"] = compiled
        exec(source.format(amount), vars(helper))
        package, deep = types.ModuleType("package"), types.ModuleType("package.deep")
        package.deep, deep.helper, deep.package = deep, helper, package
        names = {"package": package}
        exec(f"def make(captured):\n  def rules(x): return {reach}\n  return rules", names)
        return digest_of(names["make"](package))

    assert digest(1) == digest(1) != digest(2)
