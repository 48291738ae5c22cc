"""Tune the regularised colour rivals: `python -m benchmarks.tuning.colour_rivals`.

It prints what `ffcore.experiments.colour_priors.tuned` returns. It reads `lighting/`, a reduced
copy of other scenes that has no public source, so only those who have that copy can run it.

Each rival gets its own settings for each number of known pixels, where `colour.match` has one set
for all. The cost is the geometric mean, over the tuning sets, of the mean RMS error.
"""

from dataclasses import fields, replace
from functools import cache, partial

import numpy as np

from ffcore.experiments import colour_trials
from ffcore.experiments.colour_priors import Chain, RidgePolynomial, ToneCurve

# For each number of known pixels: pairs from a scene, the fewest trials of a set, pixels scored,
# and the factors by which the search moves a setting, from coarse to fine.
PROTOCOLS = {8: (4, 30, 400, (2, 1.3)), 5000: (1, 1, 2000, (2,))}
LIMITS = {"degree": (1, 9), "width": (0.08, 2), "power": (0.2, 1.5)}
STARTS = {  # of the search, from a coarser one
    8: (ToneCurve(), RidgePolynomial(scale=15, constant=1, power=0.8)),
    5000: (
        ToneCurve(own_bend=100, own_gain=100, width=0.12, taper=0.3),
        RidgePolynomial(degree=7, scale=600, decay=5, chroma=0.4),
    ),
}
LEAST_GAIN = 0.003  # a move must save this share of the cost


def neighbours(settings, name, factor):
    value = getattr(settings, name)
    if name == "degree":
        values = value + 1, value - 1
    else:
        values = [float(f"{moved:.2g}") for moved in (value * factor, value / factor)]
    low, high = LIMITS.get(name, (0, np.inf))
    return [replace(settings, **{name: moved}) for moved in values if low <= moved <= high]


def search(settings, sets, factors, build=lambda settings: settings):
    """Move one setting at a time, until no move pays."""

    @cache
    def cost(settings):
        means = [colour_trials.errors(build(settings), trials).mean() for trials in sets]
        return np.exp(np.log(means).mean())

    for factor in factors:
        previous = None
        while settings != previous:
            previous = settings
            for field in fields(settings):
                for neighbour in neighbours(settings, field.name, factor):
                    if cost(neighbour) < (1 - LEAST_GAIN) * cost(settings):
                        settings = neighbour
                        break
    tried = cost.cache_info().currsize
    print(f"  {settings}: {cost(settings):.2f} levels, best of {tried}", flush=True)
    return settings


def tuning_trials(n_known):
    n_pairs, fewest, n_scored, _ = PROTOCOLS[n_known]
    return [
        colour_trials.draw_trials(pairs, n_known, -(-fewest // len(pairs)), n_scored=n_scored)
        for pairs in colour_trials.tuning_sets(n_pairs).values()
    ]


if __name__ == "__main__":
    for n_known, (*_, factors) in PROTOCOLS.items():
        print(f"{n_known} known pixels: the curve, the polynomial, and one after the curve")
        sets = tuning_trials(n_known)
        curve, polynomial = STARTS[n_known]
        curve = search(curve, sets, factors)
        polynomial = search(polynomial, sets, factors)
        search(polynomial, sets, factors, partial(Chain, curve))
