"""Agents for games with several seats, and contests between them."""
