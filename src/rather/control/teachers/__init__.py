"""Who answers the loop's questions: people through the store, or a simulation."""
