# The ECM of a da Vinci Si, under dVRK 2.3 or later.
format_version: 1
urdf: ../../urdf/ecm_si.urdf.xacro
tip_frame: scope_tip
mechanical_rcm_m: [0.0, 0.0, 0.0]
joints:
  yaw: {max_speed: 0.6, max_acceleration: 6.0, home: 0.0, range: [-2.964, 2.964]}
  pitch: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0, range: [-1.10, 1.04]}
  insertion: {max_speed: 0.03, max_acceleration: 0.3, home: 0.0893, range: [0.001, 0.259]}
  roll: {max_speed: 0.8, max_acceleration: 8.0, home: 0.0, range: [-1.54, 1.54]}
