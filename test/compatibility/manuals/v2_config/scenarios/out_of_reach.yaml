# The hook goes further than the pivot cone lets the scope follow, and comes back.
format_version: 1
duration_s: 22
stroke_mm: 1
hook:
  - {time_s: 1}
  - {time_s: 10, right_mm: -110, down_mm: 10}
  - {time_s: 13, right_mm: -110, down_mm: 10}
  - {time_s: 22}
grasper:
  - {time_s: 0, right_mm: -30, down_mm: -24}
