"""From texts and labels to padded arrays, for any Encoder."""
