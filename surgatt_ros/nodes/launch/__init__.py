"""Starting a graph: launch descriptions, child processes, private domains, replay and lockstep."""
