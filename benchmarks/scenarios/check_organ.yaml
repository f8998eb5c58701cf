# The hook works its way down between two organs.
format_version: 1
duration_s: 14
stroke_mm: 1.5
relief: [{right_mm: 0, distance_mm: 90}]
organs:
  - {right_mm: -28, down_mm: 44, radius_mm: 24, distance_mm: 18}
  - {right_mm: 34, down_mm: -44, radius_mm: 20, distance_mm: 30}
hook:
  - {time_s: 3}
  - {time_s: 11, right_mm: 6, down_mm: 48}
grasper:
  - {time_s: 0, right_mm: -20, down_mm: -20, withdrawn_mm: 140}
