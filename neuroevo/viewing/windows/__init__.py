"""Windows: watching a scene, watching a run train, and playing by hand."""
