"""The rating page and the dashboard. They read the store and the run folder, never a learner."""
