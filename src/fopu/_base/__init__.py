"""Errors, arrays, compilation, atomic writes and the model file."""
