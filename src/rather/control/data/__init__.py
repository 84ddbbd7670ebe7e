"""Segments, episodes, the episode buffer and rollouts."""
