"""A self-play run: its actor processes, the hub that joins them to the learner, and what it keeps."""
