"""Overlays, plots and diagrams."""
