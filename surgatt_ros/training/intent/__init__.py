"""Training the frame classifiers of intentions."""
