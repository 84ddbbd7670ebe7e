"""Joins a trainer, a store and a page."""
