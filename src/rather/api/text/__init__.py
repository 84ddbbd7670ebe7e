"""The text commands: each joins the reader, a model, a run folder and perhaps the page."""
