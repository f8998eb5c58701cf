"""Measuring the trocar and the camera of a real set-up."""
