"""The public faces of the engine: text, scikit-learn and PyTorch."""
