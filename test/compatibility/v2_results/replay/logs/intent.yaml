/**:
  ros__parameters:
    use_sim_time: false
