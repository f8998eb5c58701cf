"""Evaluating recorded runs: one bag, one trial or a whole study."""
