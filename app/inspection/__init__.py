"""What the Trees, Evaluate and Explain tabs share."""
