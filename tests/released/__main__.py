import json
from pathlib import Path

import neuroevo
from neuroevo.logs import layout
from neuroevo.protocol import migrations
from tests import quick

BUNDLED = ("snake-classic", "snake", "walker", "arena", "arena-tuned", "organisms", "meadow")
BUNDLED += ("flappy", "snake-styles", "snake-front", "double-pole-neat")
SMALL = {"algorithm.population": 4, "validation": {"episodes": 2, "fresh_episodes": 3}}
KINDS = {name: {"experiment": name, "set": quick.changes(name)} for name in BUNDLED} | {
    "normalised": {"env": "Pendulum-v1", "set": SMALL},
    "ars": {"env": "Pendulum-v1", "set": SMALL | {"algorithm.kind": "ars"}},
    "rnn": {"env": "CartPole-v1", "set": SMALL | {"policy.kind": "rnn", "policy.hidden": [4]}},
    "cnn": {
        "experiment": {
            "env": {"id": "neuroevo/Snake-v0", "observation": "grid", "rows": 5, "cols": 5},
            "policy": {"kind": "cnn", "channels": [2], "normalise": True},
            "engine": "torch",
        },
        "set": SMALL,
    },
    "cma": {"experiment": "snake-cma", "set": SMALL | {"policy.hidden": []}},
    "state-machine": {
        "experiment": "walker",
        "set": SMALL | {"policy": {"kind": "state_machine", "states": 2}},
    },
    "self-play": {"env": "pettingzoo.classic.tictactoe_v3:env", "set": SMALL},
    "team": {"env": "tests.toy_seated:Signal", "set": SMALL},
    "module": {
        "env": "CartPole-v1",
        "set": SMALL
        | {
            "policy.kind": "module",
            "policy.module": "torch.nn:Linear",
            "policy.arguments": {"in_features": 4, "out_features": 2},
        },
    },
}

for name, options in KINDS.items():
    out = Path(__file__).with_name(f"format-{migrations.FORMAT}") / name
    if not out.exists():
        run = neuroevo.evolve(**options, generations=2, out=out, threads=1, progress=False)
        stored = {"verdict": run.best.verdict(), "env_steps": run.env_steps}
        out.with_suffix(".json").write_text(json.dumps(stored, indent=2) + "\n")
        for path in (*out.glob("events.*"), out / layout.LOCK):  # nothing reads these back
            path.unlink(missing_ok=True)
