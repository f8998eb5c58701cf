"""Comparing conditions over seeds or participants."""
