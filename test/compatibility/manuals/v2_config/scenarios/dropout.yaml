# The camera falls silent while the scope moves. The arm must stop, until the pedal's next press.
format_version: 1
duration_s: 10
stroke_mm: 1
camera_off_s: [[3.0, 5.0]]
hook:
  - {time_s: 1.0}
  - {time_s: 4.0, right_mm: 30, down_mm: 6}
