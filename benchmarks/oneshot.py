"""Recognition from one example: crops under real light, and spoken digits."""

from itertools import combinations, permutations

import numpy as np
from scipy.io import wavfile

import ffcore
from benchmarks import report
from benchmarks.colour import SETS, held_out
from ffcore import datasets, images, speech
from ffcore.experiments import oneshot


def crops():
    rng, examples, still, moved, labels = np.random.default_rng(0), [], [], [], []
    for name in SETS:
        folders = sorted(datasets.real_data(f"lighting/{name}").iterdir())
        for index, folder in enumerate(folders[:1] if name == "charts" else folders):
            if not held_out(name, index):
                continue
            frames = ffcore.read_video(folder)
            middle = len(frames) // 2
            others = [
                j
                for j in range(len(frames))
                if 0 < abs(j - middle) <= (2 if name == "exposures" else np.inf)
            ]
            first, *rest = (
                images.shrink(f := images.rgb(frames[j]).copy(), max(f.shape) / 2)
                for j in (middle, *rng.permutation(others)[:4])
            )
            for corner in oneshot.textured_corners(first, 6, rng):
                still += [oneshot.crop(frame, corner) for frame in rest]
                moved += [oneshot.crop(frame, corner, rng) for frame in rest]
                labels += [len(examples)] * len(rest)
                examples.append(oneshot.crop(first, corner))
    light, both = (
        oneshot.crop_errors(examples, views, np.array(labels)) for views in (still, moved)
    )
    rows = [[name, oneshot.interval(light[name]), oneshot.interval(both[name])] for name in light]
    report.table(
        "crops",
        [f"Error: {len(examples)} crops, {len(labels)} views", "New light", "New light and pose"],
        rows,
    )


def spoken_digits():
    paths = sorted(datasets.real_data("speech").glob("*.wav"))
    spectrograms = np.array([speech.spectrogram(*wavfile.read(path)[::-1]) for path in paths])
    digits, speakers = np.array([path.stem.split("_")[:2] for path in paths]).T
    envelopes = spectrograms[:, 0].swapaxes(1, 2)  # time runs along x
    items, rng = envelopes.reshape(len(paths), -1), np.random.default_rng(0)
    warped = np.zeros((len(paths),) * 2)
    for i, j in combinations(range(len(paths)), 2):
        warped[i, j] = warped[j, i] = speech.time_warp(envelopes[i, ::4].T, envelopes[j, ::4].T)[0]

    errors = {"nearest neighbour": [], "learned modes": [], "dynamic time warping": []}
    for known in np.split(np.unique(speakers), 2):
        train, test = (
            np.flatnonzero(np.isin(speakers, known, invert=flip)) for flip in (False, True)
        )
        pairs = rng.permutation(
            [p for p in permutations(train, 2) if digits[p[0]] == digits[p[1]]]
        )[:300]
        basis = speech.learn_modes((spectrograms[pair] for pair in pairs), n_modes=12)
        flows = np.array(
            [speech.dense(mode)[0] for mode in basis.synthesise(np.diag(np.sqrt(basis.variances)))]
        )
        tangents = oneshot.flow_tangents(envelopes, flows.swapaxes(1, 2))

        def error(part, price, tangents=tangents):
            table = oneshot.tangent_distances(items[part], tangents[part], price)
            return 1 - oneshot.accuracies(table, digits[part])

        price = min((1, 10, 100, 1e3, 1e4), key=lambda p, part=train: error(part, p).mean())
        errors["nearest neighbour"].append(error(test, 1e12))
        errors["learned modes"].append(error(test, price))
        errors["dynamic time warping"].append(
            1 - oneshot.accuracies(warped[np.ix_(test, test)], digits[test])
        )
    rows = [[name, *map(oneshot.interval, folds)] for name, folds in errors.items()]
    report.table("speech", ["Error", "Last three speakers", "First three speakers"], rows)


if __name__ == "__main__":
    report.run(crops, spoken_digits)
