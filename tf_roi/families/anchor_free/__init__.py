"""What a head without anchors needs: points, distances from them, and task-aligned matching."""
