format_version: 1
duration_s: 1.6
scatter_mm: 1
stroke_mm: 0.2
step_s: 0.1
latency_s: 0.04
hook: [{time_s: 0}, {time_s: 0.1, right_mm: 12, down_mm: 4, withdrawn_mm: 1}]
grasper: [{time_s: 0, right_mm: -20}]
smoke: [{time_s: 0, density: 0}, {time_s: 1, density: 0.2}]
camera_off_s: [[0.9, 1.4]]
trocar_offset_m: [0.0, 0.0, 0.0001]
camera_offset_m: [0.0, 0.0, 0.001]
camera_offset_rpy_rad: [0.01, 0.0, 0.0]
