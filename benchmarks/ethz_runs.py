"""The long runs behind notebook 24: `python -m benchmarks.ethz_runs`.

It rewrites `data/ethz_tuning.csv` and `data/ethz_ablation.csv` from nothing, saving as it goes.
The ablation's runs are cached, so after an interruption it soon catches up.
"""

from ffcore import datasets
from ffcore.experiments import ethz, ethz_scores, ethz_tuning

RANDOM_SPLITS = 2  # beside the protocol's; each takes about seven minutes of CPU


def tuning(data):
    scores = []
    for label in datasets.ETHZ_CLASSES:
        print(f"cross-validation, {label}", flush=True)
        validation = ethz_tuning.CrossValidation(data, label)
        for name, settings in ethz_tuning.neighbours().items():
            scores += validation.score(name, settings)
        ethz_scores.write(ethz_scores.TUNING_FILE, scores)


def ablation(data):
    seeds = [None, *range(RANDOM_SPLITS)]
    runs = [(variant, seed) for seed in seeds for variant in ethz.ABLATION]
    runs += [(name, None) for name, variant in ethz.VARIANTS.items() if not variant.fitted]
    scores = []
    for variant, seed in runs:
        is_fitted = ethz.VARIANTS[variant].fitted
        split = ethz_scores.split_name(seed) if is_fitted else ethz_scores.EVERY_PHOTO
        print(f"{variant}, {split}", flush=True)
        results = ethz.evaluate(
            data, variant, seed=seed, everything=not is_fitted, halved=is_fitted
        )
        for label, result in results.items():
            names = variant, split, label
            scores.append(ethz_scores.Score.of(names, result.ranking, result.samples, data))
        ethz_scores.write(ethz_scores.ABLATION_FILE, scores)


if __name__ == "__main__":
    ethz_data = datasets.load_ethz()
    tuning(ethz_data)
    ablation(ethz_data)
