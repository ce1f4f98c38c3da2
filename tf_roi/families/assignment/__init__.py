"""Optimal assignment, and the matching of a DETR's queries."""
