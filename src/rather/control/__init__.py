"""Agents in Gymnasium environments: clips, reward nets, learners and the loop."""
