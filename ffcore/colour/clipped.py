"""Least squares for values that will be clipped to 0..1, as a picture's are."""

import numpy as np

# Set by hand.
_WORTH_REFITTING = 0.003  # a plain fit stands if clipping takes a smaller share off its cost
_MAX_STEPS = 12  # of Gauss-Newton; most fits need under five
_STEP_LENGTHS = 1, 1 / 4, 1 / 16  # tried in turn, until one lowers the cost
_LEAST_GAIN = 1e-3  # a step that saves a smaller share of the cost is the last
_CUTOFF = 1e-12  # a step ignores directions with under this share of the strongest's curvature


def fit_clipped(
    design: np.ndarray, goals: np.ndarray, *, start: np.ndarray | float = 0, ridge: float = 0
) -> np.ndarray:
    """Minimise `|clip(start + design @ weights, 0, 1) - goals|^2 + ridge |weights|^2`.

    Plain least squares charges for overshooting a white that the camera clipped, and so makes a
    brighter picture too dark. This starts from that fit, and descends to a local minimum.

    Args:
        design: `(N, T)`, the value of each term at each observation.
        goals: `(N, C)`, for C fits that share the design.
        start: `(N, C)` or one number: the result when all weights are zero.
        ridge: the higher, the closer the result stays to `start`.

    Returns:
        The `(T, C)` weights.

    >>> values = np.array([[0.2], [0.4], [0.9]])
    >>> fit_clipped(values, (2 * values).clip(0, 1)).round(6).tolist()
    [[2.0]]
    """
    n_terms = design.shape[1]
    if not ridge:
        weights = np.linalg.lstsq(design, goals - start)[0]
        return _refit(design, goals, start, weights, np.zeros((n_terms, n_terms)))

    # Terms are made orthonormal first, or rounding would decide a fit of high degree.
    triangle = np.linalg.qr(np.vstack([design, ridge**0.5 * np.eye(n_terms)]), mode="r")
    to_terms = np.linalg.inv(triangle)
    whitened = design @ to_terms
    penalty = ridge * to_terms.T @ to_terms
    return to_terms @ _refit(whitened, goals, start, whitened.T @ (goals - start), penalty)


def _refit(
    design: np.ndarray,
    goals: np.ndarray,
    start: np.ndarray | float,
    weights: np.ndarray,
    penalty: np.ndarray,
) -> np.ndarray:
    """Improve those of the plain fits that clipping matters to. `penalty` is a quadratic form."""
    values = start + design @ weights
    if values.min() >= 0 and values.max() <= 1:
        return weights
    plain_costs = ((goals - values) ** 2).sum(axis=0)
    clipped_costs = ((goals - values.clip(0, 1)) ** 2).sum(axis=0)
    curvature = design.T @ design + penalty
    starts = np.broadcast_to(start, goals.shape)
    for fit in np.flatnonzero(clipped_costs < (1 - _WORTH_REFITTING) * plain_costs):
        weights[:, fit] = _descend(
            design, goals[:, fit], starts[:, fit], weights[:, fit], curvature, penalty
        )
    return weights


def _descend(
    design: np.ndarray,
    goal: np.ndarray,
    start: np.ndarray,
    weights: np.ndarray,
    curvature: np.ndarray,
    penalty: np.ndarray,
) -> np.ndarray:
    """Gauss-Newton steps for one fit. An observation that is clipped has no say in a step."""

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        values = start + design @ weights
        shown = values.clip(0, 1)
        errors = goal - shown
        return errors @ errors + weights @ penalty @ weights, errors, shown != values

    cost, errors, clipped = evaluate(weights)
    for _ in range(_MAX_STEPS):
        silent = design[clipped]
        pull = np.where(clipped, 0, errors) @ design - penalty @ weights
        step = np.linalg.lstsq(curvature - silent.T @ silent, pull, _CUTOFF)[0]
        for length in _STEP_LENGTHS:
            new_cost, errors, clipped = evaluate(weights + length * step)
            if new_cost < cost:
                break
        else:
            break
        weights = weights + length * step
        if new_cost > (1 - _LEAST_GAIN) * cost:
            break
        cost = new_cost
    return weights
