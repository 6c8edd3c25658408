"""Compiled games as Gymnasium envs, single and vector, and their registration."""
