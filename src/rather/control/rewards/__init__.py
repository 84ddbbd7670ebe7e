"""The reward ensemble, its data set and its trainer."""
