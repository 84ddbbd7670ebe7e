"""MLPs, CNNs and their optimiser."""
