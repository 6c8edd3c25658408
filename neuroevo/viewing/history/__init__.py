"""A run shown a generation at a time: `--population`, `--timelapse` and `--champions`."""
