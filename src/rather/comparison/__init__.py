"""Blind comparison of policies on matched starts: the feedback loop, with no learner and nothing to fit."""
