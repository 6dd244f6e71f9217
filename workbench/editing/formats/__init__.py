"""Taking a tokenizer of each library apart for editing, and putting it together again."""
