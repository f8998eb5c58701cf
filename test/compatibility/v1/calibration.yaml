/**/planner:
  ros__parameters:
    format_version: 1
    robot: lbr_med7
    trocar_m: [0.75739, -0.00591, 0.49175]
    camera_size_px: [1080, 1080]
    camera_intrinsics_px: [690.0, 690.0, 515.15, 551.02]
    camera_distortion: [-0.39012, 0.17009, 0.00102, -0.00051, 0.0]
    camera_rpy_rad: [0.03004, -0.03465, 0.04965]
    camera_offset_m: [0.00097, -0.00051, 0.00097]
    camera_delay_s: 0.08
/**/holder:
  ros__parameters:
    format_version: 1
    robot: lbr_med7
    trocar_m: [0.75739, -0.00591, 0.49175]
