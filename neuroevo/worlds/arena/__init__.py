"""The arena beyond its game: its two ways of evolving, entity files, and the builder."""
