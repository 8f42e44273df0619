"""Runs: their configuration, storage, processes and messages."""
