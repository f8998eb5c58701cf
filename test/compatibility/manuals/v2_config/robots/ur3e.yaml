# Universal Robots UR3e, nominal, with a 350 mm scope along its flange's axis.
format_version: 1
urdf: ../../urdf/ur3e.urdf
tip_frame: tool0
tip_offset_m: [0.0, 0.0, 0.35]
joints:
  shoulder_pan_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -0.491}
  shoulder_lift_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -1.142}
  elbow_joint: {max_speed: 1.0, max_acceleration: 10.0, home: 2.239}
  wrist_1_joint: {max_speed: 1.0, max_acceleration: 10.0, home: 2.624}
  wrist_2_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -1.15}
  wrist_3_joint: {max_speed: 1.0, max_acceleration: 10.0, home: -0.261}
