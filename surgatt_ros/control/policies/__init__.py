"""Policies: where the scope should look."""
