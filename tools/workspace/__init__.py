"""The learner's workspace, `work/`: copies of the book's pages that git does not track.

It has the book's own folders, so every link between pages stays among the copies.
"""
