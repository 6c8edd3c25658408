"""The arena beyond its game: its two ways of evolving, entity files, and the builder."""

from neuroevo.protocol.world import Flag, Playable, World

WORLD = World(
    evolutions={
        "entity": f"{__name__}.entity_experiment:EntityExperiment",
        "lineages": f"{__name__}.lineages:LineagesExperiment",
    },
    readers={".toml": f"{__name__}.files:read_as_checkpoint"},
    exporters={".toml": (f"{__name__}.agent:entity_of", f"{__name__}.files:write_entity")},
    commands={"builder": f"{__name__}.builder.command:Builder"},
    flags={
        "insert": Flag(
            "FILE",
            "Put an arena entity among the rivals of --from, and report how long its line lasts.",
        )
    },
    playable={"arena": Playable("neuroevo/Arena-v0", pace=None)},
    experiments=("arena",),
    gpu_trials={
        "arena, rule_table": {
            "env": {"id": "neuroevo/Arena-v0", "ticks": 20},
            "policy": {"kind": "rule_table"},
        },
        "arena, entity": {"evolution": "entity", "env": {"id": "neuroevo/Arena-v0", "ticks": 20}},
    },
)
