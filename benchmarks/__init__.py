"""Measurements on real data. Each module rewrites its own tables in `docs/`."""
