# Four ways to steer, on three tasks and ten seeds: see docs/studies.md.
#   surgatt study examples/study.yaml --out out/study
format_version: 1
conditions:
  fixed: {params: fixed}
  centring: {params: centring}
  assistant: {}
  midpoint: {policy: "midpoint.py:Midpoint"}
tasks: [peg, suture, change]
seeds: 10
ground_truth: true
