"""`python -m neuroevo.tournament`. The command is in round_robin.py, and a world extends it."""

import sys

from neuroevo.__main__ import run

if __name__ == "__main__":
    run("tournament", sys.argv[1:])
