"""Settings, their defaults and presets, and a run's plan."""
