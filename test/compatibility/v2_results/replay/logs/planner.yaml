/**:
  ros__parameters:
    check_background: false
    command_timeout_s: 1.0
    field_of_view_deg: 70.0
    frozen_image_s: 1.0
    holder_timeout_s: 1.0
    joint_delay_s:
    - 0.0073
    - 0.0054
    - 0.0094
    - 0.0082
    - 0.0
    - 0.0086
    - 0.0003
    joint_lag_s:
    - 0.0464
    - 0.0335
    - 0.0306
    - 0.0287
    - 0.0444
    - 0.056
    - 0.0385
    joints_timeout_s: 1.0
    max_pivot_rad: 0.75
    max_pivot_speed_rad_s: 0.05
    max_stamp_error_s: 2.0
    pedal_timeout_s: 1.0
    rate_hz: 50.0
    recorded_images: true
    robot: lbr_med7
    target_timeout_s: 1.0
    trocar_m:
    - 0.7530944411369122
    - 0.0
    - 0.4890742641689861
    use_sim_time: false
