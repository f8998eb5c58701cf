"""The live view: one page in a browser, for the monitor beside the robot."""
