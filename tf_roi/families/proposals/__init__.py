"""Anchors, and the boxes that a proposal network makes of them."""
