"""The paper's data sets and a researcher's own, from their files."""
