# Plain centring in place of the assistant, as the rival in a comparison: see docs/assistant.md.
#   surgatt sim --params centring        params_file:=centring,lab.yaml
/**/planner:
  ros__parameters:
    assistant: false
