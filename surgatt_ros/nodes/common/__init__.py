"""What the nodes share: the base node, message conversions, image input and the arm's outputs."""
