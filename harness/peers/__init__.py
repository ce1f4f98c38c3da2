"""Other libraries, and the environments that they run in."""
