# The next instrument starts work at the picture's right edge.
format_version: 1
duration_s: 13
stroke_mm: 1.5
hook:
  - {time_s: 2.0}
  - {time_s: 3.5, withdrawn_mm: 120}
  - {time_s: 6.0, right_mm: 30, down_mm: 4, withdrawn_mm: 120}
  - {time_s: 9.0, right_mm: 30, down_mm: 4}
