"""Training the attention model, in its two stages."""
