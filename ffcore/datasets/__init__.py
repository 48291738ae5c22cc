"""Third parties' data sets: found under `FFCORE_DATA`, or downloaded once and checked."""

import hashlib
import os
import re
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import pooch
import requests

from ffcore.io import locations
from ffcore.io.image_files import read_image
from ffcore.io.paths import PathLike, existing

ETHZ_URL = (
    "https://ethz.ch/content/dam/ethz/special-interest/itet/cvl/vision-dam/datasets/"
    "Dataset-information/ethz_shape_classes_v12.tgz"
)
ETHZ_HASH = "sha1:ae9b8fad2d170e098e5126ea9181d0843505a84b"
ETHZ_FOLDER = "ETHZShapeClasses-V1.2"
ETHZ_ARCHIVE = "ethz_shape_classes_v12.tgz"
ETHZ_CLASSES = ("Applelogos", "Bottles", "Giraffes", "Mugs", "Swans")
ETHZ_PHOTOS, ETHZ_BOXES = 255, 289


class DataUnavailable(RuntimeError):
    """A data set is absent and cannot be fetched. Notebooks and tests that need it are skipped."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One ETHZ photo, with the `(n, 4)` boxes of the one class that it shows."""

    label: str
    path: Path
    boxes: np.ndarray

    @property
    def name(self) -> str:
        """The class and the file's stem, since stems repeat across classes."""
        return f"{self.label}/{self.path.stem}"

    @property
    def edges_path(self) -> Path:
        """The file of the edge map that comes with the photo."""
        return self.path.with_name(f"{self.path.stem}_edges.tif")

    def photo(self) -> np.ndarray:
        """Read the photo."""
        return read_image(self.path)

    def edges(self) -> np.ndarray:
        """Read the edge map."""
        return read_image(self.edges_path)

    def outlines(self) -> list[np.ndarray]:
        """Each instance's outline, as `(N, 2)` points along its middle. Only for scoring."""
        from skimage.morphology import skeletonize

        stem, masks = re.escape(self.path.stem), []
        for path in sorted(self.path.parent.iterdir()):
            # Some outline files add a size to the stem, unless that names another photo.
            found = re.fullmatch(
                rf"({stem}(_big|_half|_small)?)(\.mask\.\d+\.png|_[a-z]+_outlines\.pgm)", path.name
            )
            if found and not (found[2] and path.with_name(f"{found[1]}.jpg").exists()):
                values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
                levels, counts = np.unique(np.asarray(values), return_counts=True)
                masks += [values == level for level in np.delete(levels, counts.argmax())]
        size = np.array(self.edges().shape)
        return [(np.argwhere(skeletonize(mask)) * size / mask.shape)[:, ::-1] for mask in masks]

    def boxes_of(self, label: str) -> np.ndarray:
        """The boxes of one class: none, unless the photo shows it."""
        return self.boxes if label == self.label else np.empty((0, 4))


@dataclass(frozen=True, eq=False)
class Ethz:
    """The ETHZ Shape Classes (Ferrari, Tuytelaars and Van Gool, ECCV 2006)."""

    samples: tuple[Sample, ...]
    drawings: dict[str, Path]

    @cached_property
    def digest(self) -> str:
        """Changes with any photo, edge map, box or drawing."""
        digest = hashlib.sha256()
        for sample in self.samples:
            digest.update(sample.name.encode() + sample.boxes.tobytes())
            digest.update(sample.path.read_bytes() + sample.edges_path.read_bytes())
        for path in self.drawings.values():
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def split(self, label: str, *, seed: int | None = None) -> tuple[list[Sample], list[Sample]]:
        """The training and test images for one class.

        The first half of the class trains, in order of file name. So does the first quarter of
        each other class's first half, as negatives. Every other image tests. A `seed` shuffles
        each class first.
        """
        rng = np.random.default_rng(seed)
        train = []
        for other in self.drawings:
            group = [sample for sample in self.samples if sample.label == other]
            order = np.arange(len(group)) if seed is None else rng.permutation(len(group))
            count = len(group) // 2 if other == label else len(group) // 2 // 4
            train += [group[i] for i in order[:count]]
        return train, [sample for sample in self.samples if sample not in train]


def load_ethz() -> Ethz:
    """Find or fetch the ETHZ Shape Classes, and check that the copy is whole.

    Raises:
        DataUnavailable: there is no copy and no way to download one.
        ValueError: the archive has the wrong checksum, or the copy is incomplete.
    """
    folder = find_ethz()
    drawings = {label: folder / "models" / f"{label.lower()[:-1]}.tif" for label in ETHZ_CLASSES}
    samples, needed = [], list(drawings.values())
    for label in ETHZ_CLASSES:
        for path in sorted((folder / label).glob("[!.]*.jpg"), key=lambda path: path.name):
            truth = path.with_name(f"{path.stem}_{label.lower()}.groundtruth")
            numbers = truth.read_text(encoding="utf-8").split() if truth.exists() else []
            samples.append(Sample(label, path, np.array(numbers, dtype=float).reshape(-1, 4)))
            needed += [truth, samples[-1].edges_path]
    n_boxes = sum(len(sample.boxes) for sample in samples)
    missing = [path for path in needed if not path.exists()]
    if missing or (len(samples), n_boxes) != (ETHZ_PHOTOS, ETHZ_BOXES):
        raise ValueError(
            f"the copy of ETHZ in {folder} is incomplete: it has {len(samples)} of {ETHZ_PHOTOS} "
            f"photos and {n_boxes} of {ETHZ_BOXES} boxes"
            + (f", and lacks {missing[0].relative_to(folder)}" if missing else "")
        )
    return Ethz(tuple(samples), drawings)


def find_ethz() -> Path:
    """The unpacked ETHZ folder: under `FFCORE_DATA`, or in the cache, fetched if need be."""
    supplied, cache = locations.from_environment("FFCORE_DATA"), locations.cache_folder()
    if supplied and (supplied / ETHZ_FOLDER).is_dir():
        return supplied / ETHZ_FOLDER
    if supplied and (archive := supplied / ETHZ_ARCHIVE).is_file():
        algorithm, expected = ETHZ_HASH.split(":")
        if (actual := pooch.file_hash(archive, algorithm)) != expected:
            raise ValueError(f"{archive} has the wrong checksum: {actual}, not {expected}")
    elif not (cache / ETHZ_FOLDER).is_dir():
        archive = _download(cache)
    if not (cache / ETHZ_FOLDER).is_dir():
        _unpack(archive, cache)
    return cache / ETHZ_FOLDER


def _download(cache: Path) -> Path:
    advice = f"Download {ETHZ_URL} and set FFCORE_DATA to the folder that holds it."
    if os.environ.get("FFCORE_OFFLINE", "0") not in ("", "0"):
        raise DataUnavailable(f"ETHZ is not here, and FFCORE_OFFLINE forbids fetching it. {advice}")
    try:
        return Path(pooch.retrieve(ETHZ_URL, ETHZ_HASH, fname=ETHZ_ARCHIVE, path=cache))
    except (requests.ConnectionError, requests.Timeout, requests.HTTPError) as error:
        raise DataUnavailable(
            f"ETHZ cannot be fetched ({type(error).__name__}). {advice}"
        ) from error
    except requests.RequestException as error:
        raise ValueError(f"the download of ETHZ broke off; run again. {advice}") from error
    except ValueError as error:
        raise ValueError(f"the download of ETHZ has the wrong checksum: {error}") from error


def _unpack(archive: Path, cache: Path) -> None:
    """Unpack plain files only, in a scratch folder that is then renamed in one step."""
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        root = Path(scratch).resolve()
        try:
            with tarfile.open(archive) as tar:
                for member in filter(tarfile.TarInfo.isfile, tar):
                    path = (root / member.name).resolve()
                    if not path.is_relative_to(root):
                        raise tarfile.TarError(f"{member.name} lies outside its folder")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(tar.extractfile(member).read())  # type: ignore[union-attr]
        except tarfile.TarError as error:
            raise ValueError(f"cannot unpack {archive}: {error}") from error
        try:
            (root / ETHZ_FOLDER).rename(cache / ETHZ_FOLDER)
        except OSError:
            if not (cache / ETHZ_FOLDER).is_dir():  # if it is, another process was quicker
                raise


def load_parse(folder: PathLike | None = None) -> tuple[list[np.ndarray], np.ndarray]:
    """PARSE (Ramanan, NIPS 2006): 305 photos and `(305, 14, 2)` joints. The first 100 train."""
    from scipy.io import loadmat

    root = real_data("PARSE") if folder is None else existing(folder)
    joints = loadmat(root / "labels.mat")["ptsAll"].transpose(2, 0, 1) - 1  # MATLAB counts from 1
    return [read_image(root / f"im{n + 1:04}.jpg") for n in range(len(joints))], joints


def real_data(name: str) -> Path:
    """A file or folder under `FFCORE_DATA`, such as "video/kitchen.mp4"."""
    root = locations.from_environment("FFCORE_DATA")
    if root is None or not (root / name).exists():
        raise DataUnavailable(f"needs {name} under FFCORE_DATA; docs/data.md says where to get it")
    return root / name
