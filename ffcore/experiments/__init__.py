"""What only the notebooks and benchmarks need: protocols, rivals and scores."""
