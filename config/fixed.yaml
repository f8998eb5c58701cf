# A camera that stays where it is, as the rival in a comparison: see docs/studies.md.
#   surgatt sim --params fixed
/**/planner:
  ros__parameters:
    mode: manual
