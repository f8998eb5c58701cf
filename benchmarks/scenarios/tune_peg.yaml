# A brisk transfer from right to left, on a slant, with a hand that waits still.
format_version: 1
duration_s: 14
setting: trainer
scatter_mm: 3
stroke_mm: 2
idle_stroke_mm: 1
turns:
  - {time_s: 0, working: right_grasper}
  - {time_s: 6, working: grasper}
  - {time_s: 10, working: right_grasper}
right_grasper:
  - {time_s: 0.8, right_mm: 10}
  - {time_s: 2.6, right_mm: 34, down_mm: -20}
  - {time_s: 3.6, right_mm: 34, down_mm: -20}
  - {time_s: 5.2, right_mm: 5, withdrawn_mm: 8}
  - {time_s: 10.0, right_mm: 5, withdrawn_mm: 8}
  - {time_s: 12.0, right_mm: 42, down_mm: 4}
grasper:
  - {time_s: 3.6, right_mm: -16, down_mm: 4}
  - {time_s: 5.2, right_mm: -5, withdrawn_mm: 8}
  - {time_s: 6.0, right_mm: -5, withdrawn_mm: 8}
  - {time_s: 7.8, right_mm: -34, down_mm: 22}
  - {time_s: 10.0, right_mm: -34, down_mm: 22}
  - {time_s: 14.0, right_mm: -20, down_mm: 8}
