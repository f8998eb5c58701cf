# The assistant with its zoom and its buttons: see docs/assistant.md. Give it before your own file:
#   surgatt sim --params assistant        params_file:=assistant,lab.yaml
/**/planner:
  ros__parameters:
    assistant: true
    auto_zoom: true
/**/joy_adapter:
  ros__parameters:
    hold_button: 1
    resume_button: 2
    recall_view_button: 3
    store_view_button: 4
