"""A whole model folder whose embeddings follow an edited tokenizer."""
