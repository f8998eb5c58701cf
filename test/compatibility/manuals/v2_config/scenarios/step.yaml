# The hook jumps by a quarter of the image's width, and stays.
format_version: 1
duration_s: 6
step_s: 2
scatter_mm: 2
stroke_mm: 0.2
hook:
  - {time_s: 2.0}
  - {time_s: 2.05, right_mm: -18, down_mm: 9}
grasper:
  - {time_s: 0, right_mm: -24, down_mm: -14}
