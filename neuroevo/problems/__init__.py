"""The kinds of problem that an algorithm can be set."""

PROBLEMS = {
    "ask_tell": f"{__name__}.episodes.experiment:EpisodeExperiment",
    "function": f"{__name__}.functions.experiment:FunctionExperiment",
    "self_play": f"{__name__}.selfplay.experiment:SelfPlayExperiment",
}
"""The `Experiment` class of each, by its value of the key `evolution`."""
