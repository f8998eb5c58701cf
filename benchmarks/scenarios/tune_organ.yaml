# The hook works its way past an organ that stands nearly as high as the scope's tip.
format_version: 1
duration_s: 13
stroke_mm: 1.5
relief: [{right_mm: 0, distance_mm: 80}]
organs: [{right_mm: -42, down_mm: -26, radius_mm: 22, distance_mm: 15}]
hook:
  - {time_s: 2}
  - {time_s: 11, right_mm: -55, down_mm: 6}
grasper:
  - {time_s: 0, right_mm: -20, down_mm: 20, withdrawn_mm: 140}
