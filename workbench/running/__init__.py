"""Running and fitting a causal language model. Only the worker's process imports torch."""
