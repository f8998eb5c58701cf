# The names that the manuals of releases 0.1.0 and 0.2.0 show.
options:
    [--architecture, --arm, --attention-classes, --axis, --collage, --compare, --duration,
    --epochs, --every, --exact, --float32, --folds, --fps, --from, --gamepad, --gaps,
    --ground-truth, --holder, --input-size, --intrinsics, --jobs, --labels, --learning-rate,
    --live, --loop, --loose-timeouts, --minutes, --model, --namespace, --online, --open-loop,
    --out, --overwrite, --params, --patient, --preset, --pretrained, --raft-weights, --rate,
    --recorded-only, --robot, --scenario, --seed, --segments, --split, --start, --surgeries,
    --texture, --tools, --top-m, --topic, --video, --view, --weighted-loss, --weights, --xacro]
executables:
    [console_node, holder_node, intent_node, joy_adapter_node, perception_node, planner_node,
    player_node, recorder_node, simulator_node, surgatt, virtual_arm_node, viz_node]
modules:
    [cli.main, nodes.perception, nodes.intent, nodes.planner, nodes.holder, nodes.viz,
    nodes.console, nodes.bench]
launch_files:
    [gazebo, perception, replay, robot]
launch_arguments:
    [namespace, params_file, use_sim_time, image, image_transport, camera_info, mode, record,
    record_folder, view, rviz, holder, joy, perception, input, loop, robot, engine, scenario,
    seed, ros_gz]
services:
    [intent/reset, planner/hold, planner/resume, planner/store_view, planner/recall_view]
topics:
    {image: sensor_msgs/Image, image/compressed: sensor_msgs/CompressedImage,
    camera_info: sensor_msgs/CameraInfo, joint_states: sensor_msgs/JointState,
    attention/target: surgatt_ros/FovTarget, attention/heatmap: sensor_msgs/Image,
    intent/probabilities: surgatt_ros/IntentProbabilities,
    intent/external_probabilities: surgatt_ros/IntentProbabilities,
    intent/primary: surgatt_ros/PrimaryIntention, joy: sensor_msgs/Joy,
    planner/enable: std_msgs/Bool, planner/jog: geometry_msgs/TwistStamped,
    holder/command: surgatt_ros/HolderCommand, planner/shadow_command: surgatt_ros/HolderCommand,
    planner/status: surgatt_ros/PlannerStatus, holder/status: surgatt_ros/HolderStatus,
    forward_position_controller/commands: std_msgs/Float64MultiArray,
    viz/overlay: sensor_msgs/Image, viz/markers: visualization_msgs/MarkerArray,
    /diagnostics: diagnostic_msgs/DiagnosticArray, attention/instruments: surgatt_ros/Instruments,
    attention/background_still: std_msgs/Bool, intent/triplets: surgatt_ros/IntentProbabilities,
    planner/stop: std_msgs/Empty}
reasons:
    {0: NONE, 1: PEDAL_RELEASED, 2: NEEDS_PRESS, 3: CENTRED, 4: MANUAL, 10: TARGET_INVALID,
    11: TARGET_UNCONFIDENT, 12: TARGET_RESUMING, 13: NO_CAMERA_MODEL, 14: AT_LIMIT,
    15: INFEASIBLE, 20: JOINTS_SILENT, 21: PEDAL_SILENT, 22: TARGET_SILENT, 23: HOLDER_SILENT,
    24: COMMAND_SILENT, 25: STALLED, 26: SEED_SILENT, 30: NON_FINITE, 31: UNKNOWN_JOINT,
    32: BAD_STAMP, 33: TIME_JUMP, 34: SECOND_PLANNER, 35: SECOND_PEDAL, 36: FROZEN_IMAGE,
    40: OFF_TROCAR, 41: FOLLOWING_ERROR, 42: HOLDER_FAULT, 43: COMMAND_TOO_FAST, 44: JOINT_LIMIT,
    5: DWELLING, 6: HELD, 7: RECALLING, 8: INSTRUMENT_LEAVING, 16: SLOWED, 17: NEAR_SINGULARITY,
    37: SECOND_HOLDER, 38: SECOND_PERCEPTION, 45: LEAVES_TROCAR, 46: LEAVES_CONE,
    47: LEAVES_INSERTION_RANGE, 48: TIP_TOO_FAST, 50: EMERGENCY_STOP, 51: PROTECTIVE_STOP,
    52: HAND_GUIDED, 53: ARM_DISABLED, 54: CONTROLLER_INACTIVE, 55: SPEED_SCALED,
    56: ARM_STATE_UNKNOWN, 90: STOP_PRESSED}
# By the reference's headings, each with the default that it gave.
parameters:
  perception:
    {crop: [0.0, 0.0, 1.0, 1.0], masks: null, deinterlace: false, significant_bits: 16,
    image_transport: raw, model: '', device: auto, backend: auto, precision: auto, threads: 0,
    cuda_graph: true, selection: attention, valid_confidence: 0.5, switch_after_s: 0.2,
    max_gap_s: 1.3, follow_graspers: true}
  intent:
    {crop: [0.0, 0.0, 1.0, 1.0], masks: null, deinterlace: false, significant_bits: 16,
    image_transport: raw, model: '', device: auto, backend: auto, precision: auto, threads: 1,
    cuda_graph: true, grammar: '', rate_hz: 1.0, exact: false, source: auto}
  planner and holder:
    {joint_states_topic: joint_states, format_version: 1, robot: null, trocar_m: null,
    rate_hz: 100.0, joint_lag_s: 0.03, joints_timeout_s: 0.05, command_timeout_s: 0.1,
    max_stamp_error_s: 0.5, joint_delay_s: 0.0, max_tip_speed_m_s: 0.03,
    max_tip_acceleration_m_s2: 0.3, max_pivot_rad: 0.6, pivot_axis: null,
    insertion_range_m: [0.04, 0.14], max_rcm_error_m: 0.005, pedal_timeout_s: 0.2}
  planner:
    {mode: attention, pedal_timeout_s: 0.2, target_timeout_s: 0.3, holder_timeout_s: 0.2,
    frozen_image_s: 0.2, resume_after_s: 0.3, max_tip_speed_m_s: 0.03,
    max_tip_acceleration_m_s2: 0.3, max_pivot_speed_rad_s: 0.4, max_roll_speed_rad_s: 0.8,
    max_pivot_rad: 0.6, pivot_axis: null, insertion_range_m: [0.04, 0.14], target_source: box,
    scope_angle_deg: 0.0, camera_rpy_rad: null, camera_offset_m: [0.0, 0.0, 0.0],
    tissue_distance_m: 0.06, start_error: 0.1, stop_error: 0.04, dwell_s: 0.3, gain_hz: 5.0,
    up: [0.0, 0.0, 1.0], level_horizon: true, auto_zoom: false, zoom_box_size: 0.18, profiles: {},
    crop: [0.0, 0.0, 1.0, 1.0], field_of_view_deg: null, camera_size_px: null,
    camera_intrinsics_px: null, camera_distortion: null, camera_delay_s: 0.0,
    stamp_on_receipt: false, min_confidence: 0.25, max_rcm_error_m: 0.005, check_background: true,
    max_stranded_error_m: null, assistant: false, dead_zone: [0.25, 0.2], max_tip_jerk_m_s3: 0.3,
    second_instrument_m: 0.05, shaft_diameter_m: 0.005, working_distance_m: 0.06,
    min_tissue_distance_m: 0.03, max_zoom_in_m: 0.025, recorded_images: false}
  holder:
    {max_following_error_m: 0.001, max_tip_error_m: 0.005, output: position,
    output_topic: forward_position_controller/commands, output_joints: null, seed_topic: '',
    allow_unguarded_velocity: false, arm_state: {}}
  joy_adapter:
    {enable_button: 0, pan_axis: 0, tilt_axis: 1, roll_axis: null, insert_axis: null,
    pan_rad_s: 0.2, tilt_rad_s: 0.2, roll_rad_s: 0.4, insert_m_s: 0.008, dead_zone: 0.15,
    joy_timeout_s: 0.2, hold_button: -1, resume_button: -1, store_view_button: -1,
    recall_view_button: -1}
  viz:
    {image_transport: raw, robot: ''}
  recorder:
    {folder: bags, images: true, image_transport: auto, jpeg_quality: 90}
  player:
    {rate: 1.0, start: 0.0, duration: 0.0, loop: false, input: null, topic: '', fps: 25.0,
    pedal: true, loose_timeouts: false}
  virtual_arm:
    {robot: lbr_med7, rate_hz: 100.0, arm: realistic}
  simulator:
    {robot: lbr_med7, scenario: dissection, seed: 0, texture: '', pedal: true, engine: mujoco,
    ground_truth: false, arm: realistic}
  bench:
    {activity: trocar, robot: lbr_med7, scenario: misplaced, seed: 0, lens: simulator,
    camera_delay_s: 0.0, play_m: 0.0005, joint_noise_rad: 5.0e-05, joint_bias_rad: 0.0002,
    pixel_noise: 4.0}
  A robot's file:
    {format_version: null, urdf: null, tip_frame: null, tip_offset_m: [0, 0, 0],
    tip_offset_rpy_rad: [0, 0, 0], mechanical_rcm_m: null, joints: null, xacro_arguments: {},
    ur_calibration: null}
  A robot's joint:
    {max_speed: null, max_acceleration: null, home: 0.0, range: null, urdf_joint: null}
  A scenario:
    {format_version: null, duration_s: null, hook: null, grasper: [{time_s: 0.0, right_mm: -20.0,
    down_mm: -12.0, withdrawn_mm: 0.0}], scatter_mm: 0.0, stroke_mm: 0.5, smoke: [],
    camera_off_s: [], step_s: null, latency_s: 0.1, trocar_offset_m: [0, 0, 0],
    camera_offset_m: [0, 0, 0], camera_offset_rpy_rad: [0, 0, 0], setting: tissue, relief: [],
    right_grasper: null, turns: [], withdrawal: null, idle_stroke_mm: 0.5, pedal_up_s: [],
    jogs: [], commands: []}
  A scenario's waypoint:
    {time_s: null, right_mm: 0.0, down_mm: 0.0, withdrawn_mm: 0.0}
  A grammar's decoder settings:
    {evidence_per_s: 0.07, prior_correction: 0.5, leave_grammar: 0.15, rejoin_grammar: 0.1,
    switch_margin: 0.05, duration_s: {}, share: {}, first: {}, follows: {},
    steady_evidence_per_s: 1.0, confidence: [[0, 0], [0.5, 0.5], [1, 0.6]], unknown_below: 0.2,
    silence_s: 300.0, errors: null}
  console:
    {image_transport: raw, address: 127.0.0.1, port: 8470}
  A scenario's jog:
    {time_s: null, duration_s: null, right_rad_s: 0.0, down_rad_s: 0.0, roll_rad_s: 0.0,
    advance_mm_s: 0.0}
