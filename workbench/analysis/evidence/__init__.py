"""The slow measures that go beyond token counts, as Compare and Review both give them."""
