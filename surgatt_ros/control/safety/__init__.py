"""Deciding whether the scope may move, and stopping it."""
