"""What each operator computes, and what it refuses."""
