"""Queries, answers and the people who give them, whatever the items are."""
