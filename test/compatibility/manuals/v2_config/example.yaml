# Copy this, and give it as params_file. docs/reference.md lists every parameter.
/**/perception:
  ros__parameters:
    image_transport: raw
/**/intent:
  ros__parameters:
    image_transport: raw
/**/planner:
  ros__parameters:
    robot: lbr_med7
    # trocar_m: [0.0, 0.0, 0.0]   # Measure it, in the robot's base frame. It has no default.
    scope_angle_deg: 0.0
    camera_delay_s: 0.0
    # field_of_view_deg: 70.0     # Only if the camera publishes no calibrated camera_info.
/**/holder:
  ros__parameters:
    robot: lbr_med7
    # trocar_m: [0.0, 0.0, 0.0]   # The same point.
