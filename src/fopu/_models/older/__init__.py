"""All reading of what earlier releases stored. It is converted on loading, here alone."""
