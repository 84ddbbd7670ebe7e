"""Evaluation, reward hacking, plateaus and EPIC."""
