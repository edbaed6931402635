"""Numbers in, decisions out: the engine, its objective, its learners and its tally."""
