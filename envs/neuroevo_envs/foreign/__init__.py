"""Gymnasium envs that are not our games: making them, and rendering them."""
