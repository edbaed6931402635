"""What a model tells its user: its summary, and its notices."""
