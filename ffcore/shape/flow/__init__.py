"""The slides' linear programme: its statement, its solvers, and alignment by it.

Start at `programme`, which names each term of the objective.
"""
