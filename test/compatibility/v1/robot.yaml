format_version: 1
urdf: robot.urdf
tip_frame: roll_link
tip_offset_m: [0.0, 0.0, 0.35]
tip_offset_rpy_rad: [0.0, 0.0, 0.1]
mechanical_rcm_m: [0.0, 0.0, 0.0]
joints:
  yaw: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0}
  pitch: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0}
  insertion: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0}
  roll: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0}
