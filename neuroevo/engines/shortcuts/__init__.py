"""Checking the shortcuts by which a foreign env is played.

The plain way to play an episode is a new instance of the user's env, alone, in the user's process.
A twin, a vector env, a reused instance, interleaved episodes and workers all save time over that.
None is assumed to be safe. A few of the run's own episodes are played again the plain way, and on
a difference the shortcut is dropped and the games are played again.
"""
