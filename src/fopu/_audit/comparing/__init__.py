"""Is the new model better than the old? Both are marked against the same guesses at the labels."""
