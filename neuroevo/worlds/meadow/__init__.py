"""Grazers and hunters on regrowing grass, evolving with no fitness function."""
