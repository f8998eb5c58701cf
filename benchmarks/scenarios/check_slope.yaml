# A slope that begins beside the picture, and that the hook climbs quickly towards its own port.
format_version: 1
duration_s: 15
stroke_mm: 2
relief:
  - {right_mm: 8, distance_mm: 90}
  - {right_mm: 52, distance_mm: 28}
hook:
  - {time_s: 6, right_mm: 0, down_mm: 4}
  - {time_s: 10.5, right_mm: 50, down_mm: 10}
  - {time_s: 15, right_mm: 50, down_mm: 10}
grasper:
  - {time_s: 0, right_mm: -20, down_mm: -20, withdrawn_mm: 140}
