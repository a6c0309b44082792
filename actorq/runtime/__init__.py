"""The loop and the store that every actor runs in."""
