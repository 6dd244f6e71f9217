"""What extending or shrinking a tokenizer does to text that the edit did not learn from."""
