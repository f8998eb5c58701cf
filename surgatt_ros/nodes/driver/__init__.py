"""Between the holder and an arm's driver: setpoints out, and the arm's state in."""
