# Two graspers work 40 mm apart, and the surgeon gives each order that says what to show.
format_version: 1
duration_s: 17
stroke_mm: 1.5
idle_stroke_mm: 1.5
right_grasper: [{time_s: 0, right_mm: 20, down_mm: 4}]
grasper: [{time_s: 0, right_mm: -20, down_mm: -4}]
commands:
  - {time_s: 2, order: follow_left}
  - {time_s: 6, order: follow_right}
  - {time_s: 10, order: follow_both}
  - {time_s: 13, order: overview}
