"""What a visitor has chosen, and the work that runs for them."""
