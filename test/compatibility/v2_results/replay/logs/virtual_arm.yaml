/**:
  ros__parameters:
    rate_hz: 50.0
    robot: lbr_med7
    use_sim_time: false
