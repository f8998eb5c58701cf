"""Deciding how the scope should move."""
