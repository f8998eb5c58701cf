"""The measures of a run, whether it was simulated, recorded or played again offline.

A run is a stream of `samples`, and perhaps the `truth` that only a simulator knows. A `Tally`
takes both, and gives the figures.
"""
