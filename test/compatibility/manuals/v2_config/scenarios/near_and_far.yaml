# The hook works on tissue that is 110 mm away, and then on tissue that is 35 mm away. A scope that
# went in for the first must come out again before it turns to the second.
format_version: 1
duration_s: 24
scatter_mm: 3
stroke_mm: 1.5
relief:
  - {right_mm: -40, distance_mm: 35}
  - {right_mm: -5, distance_mm: 62}
  - {right_mm: 5, distance_mm: 62}
  - {right_mm: 45, distance_mm: 110}
hook:
  - {time_s: 1.5}
  - {time_s: 6.0, right_mm: 50, down_mm: 8}
  - {time_s: 11.0, right_mm: 50, down_mm: 8}
  - {time_s: 19.5, right_mm: -46, down_mm: 6}
grasper:
  - {time_s: 0, right_mm: -26, down_mm: -18}
