"""Why a text splits as it does: a replay of each kind of model, and ways to draw it."""
