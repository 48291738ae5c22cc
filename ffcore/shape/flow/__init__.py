"""The slides' linear programme: its statement, its solvers, and alignment by it.

Start at `programme`, which states the objective; `terms` has a function for each term.
"""
