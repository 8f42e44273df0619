"""The Search tab: the engine's search tree, stepped through and compared across checkpoints."""
