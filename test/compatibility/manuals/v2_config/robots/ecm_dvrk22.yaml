# The Classic ECM, with the names that its joints have up to dVRK 2.2.
format_version: 1
urdf: ../../urdf/ecm.urdf
tip_frame: scope_tip
mechanical_rcm_m: [0.0, 0.0, 0.0]
joints:
  outer_yaw: {max_speed: 0.6, max_acceleration: 6.0, home: 0.0, urdf_joint: yaw}
  outer_pitch: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0, urdf_joint: pitch}
  insertion: {max_speed: 0.03, max_acceleration: 0.3, home: 0.0893}
  outer_roll: {max_speed: 0.8, max_acceleration: 8.0, home: 0.0, urdf_joint: roll}
