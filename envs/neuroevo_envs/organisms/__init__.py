"""Organisms: `neuroevo/Organisms-v0`. docs/games/organisms.md has the rules in words.

The PettingZoo env is `neuroevo_envs.organisms.aec.OrganismsAEC`.
"""

from neuroevo_envs.organisms.game import Organisms
from neuroevo_envs.organisms.messages import Message, Messenger
from neuroevo_envs.organisms.moves import DOWN, EMPTY, LEFT, RIGHT, UP
from neuroevo_envs.organisms.player import Action, Player, Senses, divide, move, stay

__all__ = [
    "DOWN",
    "EMPTY",
    "LEFT",
    "RIGHT",
    "UP",
    "Action",
    "Message",
    "Messenger",
    "Organisms",
    "Player",
    "Senses",
    "divide",
    "move",
    "stay",
]
