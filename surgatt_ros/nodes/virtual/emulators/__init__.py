"""Stand-ins for the drivers of an arm and its camera, on which to rehearse the bring-up."""
