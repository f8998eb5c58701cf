"""Losses, sampling and training loops."""
