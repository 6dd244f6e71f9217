"""Which tokenizers Compare sets side by side, and training a matched set of them."""
