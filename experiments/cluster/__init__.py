"""Runs on Dask workers. Needs the extra `cluster`."""
