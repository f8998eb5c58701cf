# Two graspers take turns in a dry box trainer. Each carries something out of the first view, and
# comes back to the other, which holds still until its own turn.
format_version: 1
duration_s: 24
setting: trainer
scatter_mm: 3
stroke_mm: 3
idle_stroke_mm: 0.1
turns:
  - {time_s: 0, working: right_grasper}
  - {time_s: 9, working: grasper}
  - {time_s: 18, working: right_grasper}
right_grasper:
  - {time_s: 1.0}
  - {time_s: 4.2, right_mm: 46, down_mm: 12}
  - {time_s: 5.2, right_mm: 46, down_mm: 12}
  - {time_s: 8.4, right_mm: 2, down_mm: 1}
  - {time_s: 19.0, right_mm: 2, down_mm: 1}
  - {time_s: 22.2, right_mm: 20, down_mm: -36}
grasper:
  - {time_s: 10.0, right_mm: -14, down_mm: -3}
  - {time_s: 13.2, right_mm: -48, down_mm: 24}
  - {time_s: 14.2, right_mm: -48, down_mm: 24}
  - {time_s: 17.4, right_mm: -13, down_mm: 2}
