"""The one reader behind every command: from files, hub data sets and label folders to entries."""
