"""Running the byte-level BPE and WordPiece of published tokenizers in kernels."""
