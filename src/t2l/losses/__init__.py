"""Losses that never hold all the logits at once."""
