"""Scoring attention against labels."""
