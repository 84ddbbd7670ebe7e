"""`rather.compare`: finds the contestants and where they play, and joins them to a store and a page."""
