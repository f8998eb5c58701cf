"""Listening to a lab's running set-up, and judging what was heard."""
