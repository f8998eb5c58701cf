"""From one frame to the probability of each intention."""
