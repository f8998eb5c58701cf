"""What the nodes share: their base classes, their parameters, and conversions of messages."""
