"""One player in one env: a genome's fitness comes from the episodes that it plays."""
