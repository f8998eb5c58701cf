# The hook makes one long, unhurried stroke. The view should follow it in one move.
format_version: 1
duration_s: 12
scatter_mm: 4
hook:
  - {time_s: 1}
  - {time_s: 10, right_mm: 60, down_mm: 14}
