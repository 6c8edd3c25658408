"""Self-play: genomes are scored by games against champions, or as a team."""
