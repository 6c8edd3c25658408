"""Anything with a score: a function of a vector, of named ranges, or of a torch module."""
