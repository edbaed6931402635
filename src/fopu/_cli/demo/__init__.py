"""A synthetic community, and the comparison that `fopu demo` runs on it."""
