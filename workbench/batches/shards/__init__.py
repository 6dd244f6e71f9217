"""Token shards for training a language model."""
