# The hook and the grasper work together at three sites, 35 to 45 mm apart. A view that centres
# the hook loses the grasper, in a picture that has room for both.
format_version: 1
duration_s: 22
scatter_mm: 2
stroke_mm: 2
idle_stroke_mm: 2
hook:
  - {time_s: 2.0}
  - {time_s: 6.0, right_mm: 34, down_mm: 10}
  - {time_s: 8.5, right_mm: 34, down_mm: 10}
  - {time_s: 12.5, right_mm: 20, down_mm: -22}
  - {time_s: 15.0, right_mm: 20, down_mm: -22}
  - {time_s: 19.5, right_mm: -16, down_mm: 8}
grasper:
  - {time_s: 2.3, right_mm: -24, down_mm: -10}
  - {time_s: 6.3, right_mm: -11, down_mm: 0}
  - {time_s: 8.8, right_mm: -11, down_mm: 0}
  - {time_s: 12.8, right_mm: -2, down_mm: 4}
  - {time_s: 15.3, right_mm: -2, down_mm: 4}
  - {time_s: 19.8, right_mm: -55, down_mm: -16}
