"""The user's own code, as an experiment names it: envs, modules, functions and plug-ins."""
