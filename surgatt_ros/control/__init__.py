"""From a point in the image to safe joint motion about the trocar."""
