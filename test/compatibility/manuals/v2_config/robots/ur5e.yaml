# Universal Robots UR5e, nominal, with a 350 mm scope along its flange's axis.
format_version: 1
urdf: ../../urdf/ur5e.urdf
tip_frame: tool0
tip_offset_m: [0.0, 0.0, 0.35]
joints:
  shoulder_pan_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -0.2148}
  shoulder_lift_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -0.9496}
  elbow_joint: {max_speed: 1.0, max_acceleration: 10.0, home: 1.6795}
  wrist_1_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -3.0745}
  wrist_2_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -1.4195}
  wrist_3_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -0.1531}
