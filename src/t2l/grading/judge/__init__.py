"""The verdict on one answer: run it, compare it, and name its mistake."""
