"""Finding, fetching and reading a model's weights, with no torch and no pickle."""
