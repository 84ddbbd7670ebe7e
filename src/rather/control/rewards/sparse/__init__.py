"""A Bayesian reward model: a sum of a few simple terms, out of thousands."""
