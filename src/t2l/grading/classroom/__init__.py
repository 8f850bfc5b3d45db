"""Many notebooks: find them, run each in a kernel of its own, and write the results."""
