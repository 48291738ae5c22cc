"""Third parties' data sets: found under `FFCORE_DATA`, or downloaded once and checked."""

from ffcore.datasets.ethz import ETHZ_CLASSES, Ethz, Sample, load_ethz
from ffcore.datasets.fetching import DataUnavailable, fetch, real_data
from ffcore.datasets.parse import load_parse

__all__ = [
    "ETHZ_CLASSES",
    "DataUnavailable",
    "Ethz",
    "Sample",
    "fetch",
    "load_ethz",
    "load_parse",
    "real_data",
]
