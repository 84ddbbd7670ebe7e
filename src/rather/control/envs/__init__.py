"""Gymnasium environments: spaces, factories, checks, preprocessing, vector environments and suites."""
