"""Is a vocabulary fit to train a model with? Checks, their evidence and a verdict."""
