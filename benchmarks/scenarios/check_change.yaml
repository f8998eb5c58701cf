# The next instrument starts work at the picture's lower edge, after a longer wait.
format_version: 1
duration_s: 15
stroke_mm: 1.5
hook:
  - {time_s: 2.5}
  - {time_s: 5.0, withdrawn_mm: 120}
  - {time_s: 8.5, right_mm: 20, down_mm: 17, withdrawn_mm: 120}
  - {time_s: 11.0, right_mm: 20, down_mm: 17}
