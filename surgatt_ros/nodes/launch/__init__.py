"""The graph of a run, and the three ways to start one: stepped, as processes, or by a launch."""
