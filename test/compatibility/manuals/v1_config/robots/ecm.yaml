# The dVRK's endoscope manipulator. Its mechanism fixes the trocar at the base frame's origin.
format_version: 1
urdf: ../../urdf/ecm.urdf
tip_frame: scope_tip
mechanical_rcm_m: [0.0, 0.0, 0.0]
joints:
  yaw: {max_speed: 0.6, max_acceleration: 6.0, home: 0.0}
  pitch: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0}
  insertion: {max_speed: 0.03, max_acceleration: 0.3, home: 0.0893}
  roll: {max_speed: 0.8, max_acceleration: 8.0, home: 0.0}
