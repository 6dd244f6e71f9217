"""The lesson, with no interface: its file, its steps and their pictures, and the handout."""
