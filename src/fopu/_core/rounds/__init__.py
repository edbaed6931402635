"""The paper's way of learning: a step for each round of rows, by descent or through a network."""
