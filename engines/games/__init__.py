"""Board games behind one interface."""
