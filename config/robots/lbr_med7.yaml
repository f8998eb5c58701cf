# KUKA LBR Med 7 or iiwa 7. The remote centre of motion is kept in software.
format_version: 1
urdf: ../../urdf/lbr_med7.urdf
tip_frame: scope_tip
joints:  # The ranges are those of lbr_fri_ros2_stack, which lie 1° inside KUKA's.
  lbr_A1: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0, range: [-2.9496, 2.9496]}
  lbr_A2: {max_speed: 0.5, max_acceleration: 5.0, home: 0.2, range: [-2.0769, 2.0769]}
  lbr_A3: {max_speed: 0.5, max_acceleration: 5.0, home: 0.0, range: [-2.9496, 2.9496]}
  lbr_A4: {max_speed: 0.7, max_acceleration: 7.0, home: -1.3, range: [-2.0769, 2.0769]}
  lbr_A5: {max_speed: 0.8, max_acceleration: 8.0, home: 0.0, range: [-2.9496, 2.9496]}
  lbr_A6: {max_speed: 0.8, max_acceleration: 8.0, home: 0.85, range: [-2.0769, 2.0769]}
  lbr_A7: {max_speed: 1.0, max_acceleration: 10.0, home: 0.0, range: [-3.0368, 3.0368]}
