"""Foot pedals that `joy_node` does not serve, and whether a lost link would be noticed."""
