"""Naming spoken digits from one example each, with modes learned from other speakers."""

from itertools import combinations, permutations

import numpy as np

from ffcore import speech
from ffcore.experiments.oneshot import flow_tangents

__all__ = ["envelope_tangents", "learn_flows", "warped_distances"]

# These were set by hand.
_N_PAIRS = 300  # of recordings of one word, from which modes are learned
_N_MODES = 12
_BAND_STEP = 4  # time warping compares one band in so many, since envelopes are smooth


def learn_flows(spectrograms: np.ndarray, words: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Learn how an envelope moves when a word is said again, by anyone.

    Args:
        spectrograms: `(N, 2, frames, bands)`, as `speech.spectrogram` gives them.
        words: `(N,)`, which word each one is.
        seed: for the choice of pairs.

    Returns:
        `(K, frames, bands, 2)` modes, in frames and bands, each of one standard deviation.
    """
    pairs = [(i, j) for i, j in permutations(range(len(words)), 2) if words[i] == words[j]]
    chosen = np.random.default_rng(seed).permutation(pairs)[:_N_PAIRS]
    basis = speech.learn_modes((spectrograms[pair] for pair in chosen), n_modes=_N_MODES)
    modes = basis.synthesise(np.diag(np.sqrt(basis.variances)))
    return np.array([speech.dense(mode)[0] for mode in modes])


def envelope_tangents(envelopes: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """How small flows change envelopes.

    Args:
        envelopes: `(N, frames, bands)`.
        flows: `(K, frames, bands, 2)`, in frames and bands.

    Returns:
        `(N, frames * bands, K)`, as `oneshot.tangent_distances` takes them.
    """
    return flow_tangents(envelopes, flows[..., ::-1])  # as pictures, they have bands along x


def warped_distances(envelopes: np.ndarray) -> np.ndarray:
    """The rival: dynamic time warping, which learns nothing.

    Args:
        envelopes: `(N, frames, bands)`.

    Returns:
        `(N, N)`, the mean cost of the best warp between each two.
    """
    coarse = envelopes[:, :, ::_BAND_STEP]
    table = np.zeros((len(coarse), len(coarse)))
    for i, j in combinations(range(len(coarse)), 2):
        cost, _path = speech.time_warp(coarse[i], coarse[j])
        table[i, j] = table[j, i] = cost
    return table
