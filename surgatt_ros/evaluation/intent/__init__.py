"""Scoring intent against labels."""
