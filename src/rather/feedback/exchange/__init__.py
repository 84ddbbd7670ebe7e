"""Labels out of a store and into another, as JSON Lines or CSV."""
