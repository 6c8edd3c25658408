"""A regular package, or else the `tests` that Pgx installs would hide it from the benchmarks."""
