"""Training and scoring over files: in batches, in order, on every core."""
