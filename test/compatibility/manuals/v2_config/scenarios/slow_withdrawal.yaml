# The hook is pulled out at a steady speed, which the seed chooses. The view must stay on the work.
format_version: 1
duration_s: 18
stroke_mm: 1
withdrawal: {time_s: 3, speeds_mm_s: [3, 6, 10, 18, 30]}
hook:
  - {time_s: 0}
