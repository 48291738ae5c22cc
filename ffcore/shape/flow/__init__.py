"""The slides' linear programme: its statement, its solvers, and alignment by it."""
