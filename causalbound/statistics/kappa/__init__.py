"""Condition numbers, after Gordon, Kumar, Schulman and Srivastava (2021)."""
