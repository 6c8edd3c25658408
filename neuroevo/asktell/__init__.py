"""The usual generation: an algorithm asks, a problem scores, and the algorithm is told."""
