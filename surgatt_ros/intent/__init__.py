"""What the surgeon intends: frame classifiers, the activity grammar and its decoders."""
