"""Placing the arm, and measuring its joints, its trocar and its camera."""
