# The hook is pulled out, and the grasper moves on alone. The arm must wait for the hook's return.
format_version: 1
duration_s: 12
stroke_mm: 1
hook:
  - {time_s: 2.0}
  - {time_s: 2.7, withdrawn_mm: 110}
  - {time_s: 8.5, withdrawn_mm: 110}
  - {time_s: 9.2}
grasper:
  - {time_s: 3, right_mm: -20, down_mm: -12}
  - {time_s: 5, right_mm: 16, down_mm: -10}
  - {time_s: 7, right_mm: -18, down_mm: 14}
  - {time_s: 9, right_mm: -20, down_mm: -12}
