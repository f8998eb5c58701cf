"""What an arm's driver tells the holder: the arm's state, and its own setpoint."""
