"""From boxes to their four corners and back."""
