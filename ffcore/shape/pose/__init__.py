"""Piecewise affine attribute flow, for a body of parts."""
