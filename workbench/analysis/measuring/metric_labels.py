"""What each metric is called, in the app and in reports."""

LABELS = {
    "tokens": "Tokens",
    "unknown_rate": "Unknown",
    "round_trip": "Round trip",
    "bytes_per_token": "Bytes per token",
    "bytes_per_token_low": "Low",
    "bytes_per_token_high": "High",
    "fertility": "Fertility",
    "escape_rate": "Escapes",
    "utilisation": "Utilisation",
    "renyi_efficiency": "Rényi efficiency",
    "grapheme_breaks": "Broken characters",
    "digit_f1": "Digit F1",
    "vocab_size": "Entries",
    "documents": "Documents",
    "tokens_per_document": "Tokens per document",
    "parity": "Parity",
    "gini": "Gini",
}
