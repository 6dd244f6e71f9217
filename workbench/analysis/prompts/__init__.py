"""What a prompt costs under each model, and how it could cost less."""
