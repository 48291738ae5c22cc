"""Time and memory. `python -m benchmarks.speed` writes the tables of docs/performance.md."""
