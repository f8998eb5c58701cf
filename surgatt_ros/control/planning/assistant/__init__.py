"""Steering as a practised assistant does: calmly, with both hands in view, at a distance."""
