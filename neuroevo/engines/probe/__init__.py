"""A few steps in a foreign env, which show its form and what is wrong with that."""
