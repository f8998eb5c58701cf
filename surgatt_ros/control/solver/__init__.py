"""From a wish for the scope's motion to joint velocities that keep every limit."""
