# A steeper slope, on the other side, which the hook climbs and leaves again.
format_version: 1
duration_s: 17
stroke_mm: 1.5
relief:
  - {right_mm: -5, distance_mm: 95}
  - {right_mm: 42, distance_mm: 25}
hook:
  - {time_s: 4, right_mm: -6}
  - {time_s: 10, right_mm: 44, down_mm: -8}
  - {time_s: 13, right_mm: 44, down_mm: -8}
  - {time_s: 17, right_mm: 15}
grasper:
  - {time_s: 0, right_mm: -20, down_mm: -20, withdrawn_mm: 140}
