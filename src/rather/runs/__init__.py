"""The run folder: config, checkpoints and metrics."""
