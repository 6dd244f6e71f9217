"""From a corpus to a vocabulary: subword, compact and phrase."""
