"""What algorithms share that keep genomes for long, as an archive or a front does."""
