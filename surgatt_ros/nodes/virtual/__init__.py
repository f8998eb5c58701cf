"""Nodes that stand in for hardware: a camera, an arm, a pedal and a patient."""
