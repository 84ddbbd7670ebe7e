"""Another kind of reward model: classifiers that call each step bad, plain or good, and vote."""
