"""The scikit-learn estimator."""

from fopu._classifier.estimator import FOPUClassifier

__all__ = ["FOPUClassifier"]
