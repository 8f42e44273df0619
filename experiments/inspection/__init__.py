"""What the Trees, Evaluate and Explain tabs show, computed without Qt."""
