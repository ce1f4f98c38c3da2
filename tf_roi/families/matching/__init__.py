"""Choosing what a detector learns from."""
