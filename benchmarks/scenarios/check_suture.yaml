# The right hand pulls a long thread upwards, and then a shorter one, with a longer pause.
format_version: 1
duration_s: 15
stroke_mm: 2
idle_stroke_mm: 1
right_grasper:
  - {time_s: 3.0, right_mm: 4, down_mm: 2}
  - {time_s: 4.8, right_mm: 40, down_mm: -42, withdrawn_mm: 20}
  - {time_s: 5.8, right_mm: 40, down_mm: -42, withdrawn_mm: 20}
  - {time_s: 7.4, right_mm: 4, down_mm: 2}
  - {time_s: 9.5, right_mm: 4, down_mm: 2}
  - {time_s: 10.8, right_mm: 42, down_mm: -10, withdrawn_mm: 10}
  - {time_s: 11.8, right_mm: 42, down_mm: -10, withdrawn_mm: 10}
  - {time_s: 13.2, right_mm: 4, down_mm: 2}
grasper:
  - {time_s: 0, right_mm: -10, down_mm: 4}
