"""What is in a vocabulary: its table, searches, a card for each token, and overlaps."""
