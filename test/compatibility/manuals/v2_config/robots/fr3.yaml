# Franka FR3, with a 350 mm scope along its flange's axis.
format_version: 1
urdf: ../../urdf/fr3.urdf
tip_frame: fr3_link8
tip_offset_m: [0.0, 0.0, 0.35]
joints:
  fr3_joint1: {max_speed: 1.0, max_acceleration: 10.0, home: 0.0}
  fr3_joint2: {max_speed: 1.0, max_acceleration: 10.0, home: -0.3}
  fr3_joint3: {max_speed: 1.0, max_acceleration: 10.0, home: 0.0}
  fr3_joint4: {max_speed: 1.0, max_acceleration: 10.0, home: -2.5}
  fr3_joint5: {max_speed: 1.0, max_acceleration: 10.0, home: 0.0}
  fr3_joint6: {max_speed: 1.0, max_acceleration: 10.0, home: 2.9854}
  fr3_joint7: {max_speed: 1.0, max_acceleration: 10.0, home: 1.5708}
