# The dissection, with the trocar 8 mm and the camera 4 degrees from where the planner is told.
# It needs a calibration, as --params.
format_version: 1
duration_s: 30
scatter_mm: 7
stroke_mm: 2.5
trocar_offset_m: [0.004, -0.006, 0.003]
camera_offset_m: [0.001, -0.0005, 0.001]
camera_offset_rpy_rad: [0.03, -0.035, 0.05]
hook:
  - {time_s: 1.5}
  - {time_s: 6.0, right_mm: 46, down_mm: 12}
  - {time_s: 8.0, right_mm: 46, down_mm: 12}
  - {time_s: 12.0, right_mm: 22, down_mm: -28}
  - {time_s: 13.0, right_mm: 22, down_mm: -28}
  - {time_s: 19.5, right_mm: -46, down_mm: -14}
  - {time_s: 21.0, right_mm: -46, down_mm: -14}
  - {time_s: 25.0, right_mm: -30, down_mm: 28}
  - {time_s: 26.0, right_mm: -30, down_mm: 28}
  - {time_s: 30.0}
grasper:
  - {time_s: 2.0, right_mm: -20, down_mm: -12}
  - {time_s: 7.0, right_mm: 20, down_mm: 0}
  - {time_s: 12.0, right_mm: -2, down_mm: -38}
  - {time_s: 19.0, right_mm: -68, down_mm: -24}
  - {time_s: 25.0, right_mm: -54, down_mm: 16}
  - {time_s: 30.0, right_mm: -20, down_mm: -12}
