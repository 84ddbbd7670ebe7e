"""Films only what is shown, in a process of its own."""
