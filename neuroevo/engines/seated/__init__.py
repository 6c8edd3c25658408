"""Games with several seats: who sits where, and the engine that plays PettingZoo envs."""
