"""What the planner knows of the world, beyond the latest picture."""
