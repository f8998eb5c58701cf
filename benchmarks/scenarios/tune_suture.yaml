# The left hand sews, and pulls the thread downwards, less briskly.
format_version: 1
duration_s: 14
stroke_mm: 2
idle_stroke_mm: 1
turns: [{time_s: 0, working: grasper}]
grasper:
  - {time_s: 2.0, right_mm: -3}
  - {time_s: 4.0, right_mm: -44, down_mm: 22, withdrawn_mm: 12}
  - {time_s: 4.8, right_mm: -44, down_mm: 22, withdrawn_mm: 12}
  - {time_s: 6.5, right_mm: -3}
  - {time_s: 8.5, right_mm: -3}
  - {time_s: 10.5, right_mm: -44, down_mm: 22, withdrawn_mm: 12}
  - {time_s: 11.3, right_mm: -44, down_mm: 22, withdrawn_mm: 12}
  - {time_s: 13.0, right_mm: -3}
right_grasper:
  - {time_s: 0, right_mm: 9, down_mm: -3}
