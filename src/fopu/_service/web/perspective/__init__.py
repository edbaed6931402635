"""The Perspective API (commentanalyzer v1alpha1), for clients that were written for it."""
