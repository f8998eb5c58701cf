# The surgeon jogs the view aside, and that offset must outlast the hook's next move. Then a view
# is stored, left, and recalled with the pedal up: the scope must wait for the press.
format_version: 1
duration_s: 24
scatter_mm: 2
hook:
  - {time_s: 4.5}
  - {time_s: 8.0, right_mm: 34, down_mm: 6}
  - {time_s: 13.0, right_mm: 34, down_mm: 6}
  - {time_s: 16.0, right_mm: 10, down_mm: -16}
  - {time_s: 18.5, right_mm: 10, down_mm: -16}
  - {time_s: 21.0, right_mm: 34, down_mm: 6}
jogs:
  - {time_s: 1.0, duration_s: 1.5, right_rad_s: 0.08, down_rad_s: 0.02}
  - {time_s: 16.2, duration_s: 1.0, roll_rad_s: 0.1, advance_mm_s: -8}
pedal_up_s: [[17.6, 18.6]]
commands:
  - {time_s: 12.8, order: store_view}
  - {time_s: 18.0, order: recall_view}
  - {time_s: 23.8, order: resume}
