"""`--vary KEY=A,B,C`: the values to try for some settings."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from neuroevo_envs.core.errors import InputError

Variations = Mapping[str, Sequence[str]]
"""Each dotted key's values, as typed."""

_TOKEN = re.compile(r"""  "(?:\\.|[^"\\])*"  |  '[^']*'  |  .  """, re.VERBOSE | re.DOTALL)


def parse(assignments: Iterable[str]) -> Variations:
    """Commas in brackets or quotes separate nothing. A key that comes again gets more values."""
    variations: dict[str, list[str]] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        values = [value for part in _split(text) if (value := part.strip())]
        if not key or not values:
            raise InputError(f"--vary takes KEY=A,B,C, as in env.rows=8,12, not {assignment!r}")
        key = next((known for known in variations if known.lower() == key.lower()), key)
        variations.setdefault(key, []).extend(values)
    return variations


def count(variations: Variations) -> int:
    return math.prod(map(len, variations.values()))


def combinations(variations: Variations) -> Iterator[dict[str, str]]:
    for values in itertools.product(*variations.values()):
        yield dict(zip(variations, values, strict=True))


def _split(text: str) -> Iterator[str]:
    depth, value = 0, ""
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and depth == 0:
            yield value
            value = ""
        else:
            value += token
    yield value
