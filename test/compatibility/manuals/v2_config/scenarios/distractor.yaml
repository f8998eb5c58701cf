# The hook works in one place while the grasper crosses the view above it, then below it.
format_version: 1
duration_s: 12
stroke_mm: 1.5
hook:
  - {time_s: 0}
grasper:
  - {time_s: 1, right_mm: -45, down_mm: -12, withdrawn_mm: 8}
  - {time_s: 4, right_mm: 34, down_mm: -12, withdrawn_mm: 8}
  - {time_s: 5, right_mm: 34, down_mm: -12, withdrawn_mm: 8}
  - {time_s: 7, right_mm: -25, down_mm: 14, withdrawn_mm: 8}
  - {time_s: 9, right_mm: 30, down_mm: 20, withdrawn_mm: 8}
  - {time_s: 12, right_mm: -45, down_mm: -12, withdrawn_mm: 8}
