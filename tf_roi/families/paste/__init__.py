"""Pasting masks into images, and encoding what that would give."""
