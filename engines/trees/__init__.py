"""What boosting and forests share: binning, the tree model, prediction and explanations."""
