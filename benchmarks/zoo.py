"""Steps a second while training on each installed env of docs/games/zoo.md, on one core."""

from importlib.util import find_spec

from benchmarks.timing import one_core, train_command
from neuroevo.text.table import text_table
from tests.zoo import ZOO

BRIEFLY = (
    *("--threads", "1", "--max-seconds", "5", "--no-pictures"),
    *("--set", "validation.episodes=2", "--set", "validation.fresh_episodes=1"),
    *("--set", "fitness.episodes=1"),
)


def main() -> None:
    rows = []
    with one_core():
        for name, (module, flags) in ZOO.items():
            if find_spec(module):
                run = train_command(*flags, *BRIEFLY)
                rows.append([name, run["engine"], f"{run['env_steps'] / run['seconds']:,.0f}"])
    print(text_table(["Env", "engine", "steps/s"], rows, markdown=True))
