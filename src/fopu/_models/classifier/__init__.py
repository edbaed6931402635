"""The scikit-learn estimator."""

from fopu._models.classifier.estimator import FOPUClassifier

__all__ = ["FOPUClassifier"]
