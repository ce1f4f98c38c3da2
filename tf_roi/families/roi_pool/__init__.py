"""RoIPool."""
