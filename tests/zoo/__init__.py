"""Other people's envs, as the table in the manual lists them."""

import re
import shlex
from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs/games/zoo.md"
_ROW = r"^\| [^|]+ \| `(\w+)` \| `(--env [^`]+)` \|"

ZOO = {
    flags.split()[1]: (module, shlex.split(flags))
    for module, flags in re.findall(_ROW, _PAGE.read_text(encoding="utf-8"), re.MULTILINE)
}
"""For each env id, the module that it needs, and the flags of `train`."""
