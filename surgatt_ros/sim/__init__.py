"""Closed loops on simulated time."""
