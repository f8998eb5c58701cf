"""From frame probabilities to intentions, through a grammar."""
