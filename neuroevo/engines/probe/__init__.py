"""A few steps in a foreign env, which show how it must be played and what is wrong with it."""
