"""The records of recent posts: with the weights, all the state that a model has."""
