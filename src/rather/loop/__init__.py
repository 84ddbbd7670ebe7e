"""The feedback loop, over four parts: a source, a selector, a reward model and a learner.

It paces, asks, fits, weighs raters and resumes, and knows nothing of environments or language models.
"""
