"""The measures of a run, whether simulated, recorded or played again. `tally` is the way in."""
