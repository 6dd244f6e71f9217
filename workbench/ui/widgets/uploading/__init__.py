"""The box that takes files, wherever it is shown."""
