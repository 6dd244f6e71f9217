"""How text is cut into words, and how a word is written for matching."""
