"""Pasting masks into images."""
