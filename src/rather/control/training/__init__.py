"""The loop's parts for an agent in a Gymnasium environment, and their assembly from a plan."""
