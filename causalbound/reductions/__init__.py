"""Rewrites of a problem into a simpler one, each in a file with its way back."""
