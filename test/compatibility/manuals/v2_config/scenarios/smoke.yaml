# Smoke hides the field while the hook moves. The view must wait, and catch up when it clears.
format_version: 1
duration_s: 12
scatter_mm: 2
stroke_mm: 1
hook:
  - {time_s: 4.5}
  - {time_s: 6.5, right_mm: -18, down_mm: 8}
smoke:
  - {time_s: 2, density: 0}
  - {time_s: 4, density: 0.95}
  - {time_s: 7, density: 0.95}
  - {time_s: 9, density: 0}
