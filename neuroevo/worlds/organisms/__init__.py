"""Organisms beyond its game: tournaments, and watching a species round by round."""
