# The hook works its way up a steep slope, to tissue that the scope would nearly touch.
format_version: 1
duration_s: 14
stroke_mm: 1.5
relief:
  - {right_mm: -48, distance_mm: 25}
  - {right_mm: 22, distance_mm: 110}
hook:
  - {time_s: 4}
  - {time_s: 11, right_mm: -46, down_mm: 5}
grasper:
  - {time_s: 0, right_mm: -20, down_mm: -20, withdrawn_mm: 140}
