"""Boxes as deltas from anchors."""
