# A transfer between a far row and a near one, with the hand-over off to one side.
format_version: 1
duration_s: 17
setting: trainer
scatter_mm: 3
stroke_mm: 2.5
idle_stroke_mm: 2
turns:
  - {time_s: 0, working: grasper}
  - {time_s: 7.5, working: right_grasper}
  - {time_s: 12, working: grasper}
grasper:
  - {time_s: 1.0, right_mm: -8, down_mm: 4}
  - {time_s: 3.5, right_mm: -28, down_mm: 28}
  - {time_s: 4.5, right_mm: -28, down_mm: 28}
  - {time_s: 7.0, right_mm: 6, down_mm: 2, withdrawn_mm: 6}
  - {time_s: 8.0, right_mm: 6, down_mm: 2, withdrawn_mm: 6}
  - {time_s: 12.0, right_mm: -10, down_mm: 8}
  - {time_s: 14.2, right_mm: -44, down_mm: 6}
right_grasper:
  - {time_s: 4.5, right_mm: 18, down_mm: -4}
  - {time_s: 7.5, right_mm: 14, down_mm: 2, withdrawn_mm: 6}
  - {time_s: 9.8, right_mm: 44, down_mm: -24}
  - {time_s: 12.0, right_mm: 44, down_mm: -24}
  - {time_s: 17.0, right_mm: 16}
