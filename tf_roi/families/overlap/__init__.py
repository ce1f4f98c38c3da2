"""The overlap of boxes."""
