"""Error rates, gaps and verdicts for any model's scores, from reports alone."""
