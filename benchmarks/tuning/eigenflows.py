"""Do real eigenflows beat the rendered ones on the tuning scenes?

Run `python -m benchmarks.tuning.eigenflows`. It reads `lighting/`, a reduced copy of other scenes
that has no public source, so only those who have that copy can run it. Notebook 21 does the same
on public scenes.
"""

from functools import partial

import numpy as np

from ffcore import colour
from ffcore.experiments import colour_rivals, colour_trials, real_light
from ffcore.experiments.intervals import bootstrap_ratio

PAIRS = 4  # from each scene
TASKS = {  # known pixels, trials from each pair, and the method
    "9 eigenflows, 2,000 pixels": (2000, 1, partial(colour_rivals.eigenflows, 9)),
    "30 eigenflows, 2,000 pixels": (2000, 1, partial(colour_rivals.eigenflows, 30)),
    "match, 8 pixels": (8, 2, colour_rivals.matching),
}

if __name__ == "__main__":
    sets = colour_trials.tuning_sets(PAIRS)
    training = real_light.training_trials(sets)
    rendered = {trial.scene: colour.default_basis() for trial in training}
    real = {}
    for flow_of in (real_light.averaged_flow, real_light.fitted_flow):
        flows = np.array([flow_of(trial) for trial in training])
        real[flow_of.__name__] = real_light.held_out_bases(flows, training)

    print("The real basis's error over the rendered one's, on scenes that it did not learn from")
    pairs = [pair for chosen in sets.values() for pair in chosen]
    for task, (n_known, repeats, method_with) in TASKS.items():
        trials = colour_trials.draw_trials(pairs, n_known, repeats)
        ours = real_light.held_out_errors(method_with, rendered, trials)
        for name, bases in real.items():
            theirs = real_light.held_out_errors(method_with, bases, trials)
            print(f"{task:<30}{name:<15}{bootstrap_ratio(theirs, ours):.2f}")
