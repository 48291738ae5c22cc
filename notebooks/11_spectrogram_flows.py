# %% [markdown]
# # 11. Flows in spectrograms
#
# **Do the same ideas work for sound?** The memo ends by wondering whether flows between
# spectrograms could model the ways in which speech varies. It never says. We try it on a voice
# whose changes we know.

# %% tags=["parameters"]
n_voices = 40

# %%
import numpy as np

from ffcore import plots, scenes, speech

DATA = "rendered (synthesised vowels)"


def say(pitch=0, formants=0, tempo=0):
    samples = scenes.vowels(pitch=pitch, formants=formants, tempo=tempo)
    return speech.spectrogram(samples, scenes.RATE)


plain = say()


# %% [markdown]
# ## A voice has two layers
#
# A spectrogram shows energy over time and frequency. Its fine *harmonics* follow the pitch. Its
# smooth *envelope* follows the resonances of the mouth, called formants, and tells the vowel. On a
# logarithmic axis, a higher pitch shifts the harmonics up and a shorter vocal tract shifts the
# envelope up. A change of tempo moves both along time.
#
# So the feature is a position in each layer. Dynamic time warping pairs the frames, a search
# finds each layer's shift, and equation 3 of notebook 01 turns the matches into a field.


# %%
def draw_layer(panel, values, flow, title, scale=1):
    plots.heat(panel, values.T, title, origin="lower", aspect="auto", cmap="gray_r")
    if flow is not None:
        shown = np.s_[3::6, 8::16]
        places = np.moveaxis(np.indices(values.shape), 0, -1)[shown].reshape(-1, 2)
        arrows = scale * flow[shown].reshape(-1, 2)
        plots.moves(panel, places, arrows, plots.OURS, width=0.008)
    panel.set(xlabel="time", ylabel="log frequency")


def explore(pitch=0.3, formants=-0.2, tempo=0.08):
    before, after = plain, say(pitch, formants, tempo)
    flow = speech.dense(speech.estimate_flow(before, after))
    fig, panels = plots.figure(1, 4, height=3.3, data=DATA)
    for layer, name in enumerate(("envelope", "harmonics")):
        draw_layer(panels[2 * layer], before[layer], flow[layer], f"{name}, with its flow")
        draw_layer(panels[2 * layer + 1], after[layer], None, f"{name}, said again")
    plots.show(fig)


explore()

# %% [markdown]
# ## Modes of a voice
#
# Say the word in many random voices, estimate the flows between pairs, and take their principal
# components, with the same code that learned eigenflows. Nothing tells it of pitch or tempo.

# %%
deviations = [0.11, 0.05, 0.04]  # of pitch, formants and tempo
voices = np.random.default_rng(0).normal(size=(n_voices, 3)) * deviations
spoken = [say(*voice) for voice in voices]
pairs = [(i, (i + step) % n_voices) for i in range(n_voices) for step in (1, 2)]
basis = speech.learn_modes([(spoken[i], spoken[j]) for i, j in pairs], n_modes=6)

fig, panels = plots.figure(2, 3, height=6.4, data=DATA, title="The first three modes of a voice")
for k, mode in enumerate(basis.components[:3]):
    flow = speech.dense(mode)
    for layer, name in enumerate(("envelope", "harmonics")):
        title = f"mode {k + 1} ({basis.explained[k]:.0%}): {name}"
        draw_layer(panels[layer, k], plain[layer], flow[layer], title, 7 / np.abs(flow).max())
plots.show(fig, "spectrogram_flows.png")

# %% [markdown]
# ## The numbers
#
# On fresh voices: how well does each mode's coefficient follow each true change, and how much of
# that change do the three together explain?

# %%
fresh = np.random.default_rng(1).normal(size=(40, 3)) * deviations
flows = [speech.estimate_flow(plain, say(*voice)) for voice in fresh]
coefficients = basis.project(flows)[:, :3]
correlations = np.abs(np.corrcoef(fresh.T, coefficients.T)[:3, 3:])
left = fresh - coefficients @ np.linalg.lstsq(coefficients, fresh)[0]
explained = 1 - (left**2).sum(axis=0) / (fresh**2).sum(axis=0)

print("|correlation|  mode 1  mode 2  mode 3  explained")
for name, row, share in zip(("pitch", "formants", "tempo"), correlations, explained, strict=True):
    print(f"{name:<13}" + "".join(f"{value:8.1f}" for value in row) + f"{share:11.2f}")
assert n_voices != 40 or explained.min() > 0.85

# %% [markdown]
# In this synthetic voice, the modes recover all three changes.
#
# ## What differs from the memo
#
# All of the method is ours, since the memo only names the idea. On real spoken digits
# ([notebook 26](26_real_one_example.ipynb)) modes learned from some speakers help little in
# recognising others from one example, and dynamic time warping does better. So far, the answer to
# the memo is no.
#
# ## Try it
#
# A change of pitch alone moves the harmonics, and leaves the envelope where it was.

# %%
explore(pitch=-0.3, formants=0, tempo=0)

# %% tags=["nbval-ignore-output"]
plots.slider(
    explore, pitch=(-0.4, 0.4, 0.05), formants=(-0.3, 0.3, 0.05), tempo=(-0.12, 0.12, 0.02)
)
