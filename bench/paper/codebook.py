"""Images as histograms over a shared codebook of patches."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import supportmeasure as smm
from bench.datasets import load_usps
from bench.quality.baselines import error_percent, random_split
from bench.quality.report import Table, summarise

PATCH, STRIDE = 8, 2
FACTORS = np.array([0.25, 1, 4])


def patches(images: np.ndarray) -> np.ndarray:
    """Return the overlapping patches of each image, of shape (images, patches, pixels)."""
    windows = sliding_window_view(images.reshape(-1, 16, 16), (PATCH, PATCH), axis=(1, 2))
    return windows[:, ::STRIDE, ::STRIDE].reshape(len(images), -1, PATCH**2)


def chi_square_error(counts: np.ndarray, y: np.ndarray, n_train: int) -> float:
    """Tune C and the width of exp(-gamma chi²) on the first `n_train` rows, and test the rest."""
    distances = -additive_chi2_kernel(counts, counts[:n_train])
    searches = []
    for gamma in FACTORS / distances[:n_train].mean():
        K = np.exp(-gamma * distances)
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": 10 * FACTORS}, cv=3)
        searches.append((search.fit(K[:n_train], y[:n_train]), K[n_train:]))
    best, K = max(searches, key=lambda pair: pair[0].best_score_)
    return 100 * (1 - best.score(K, y[n_train:]))


def compare(images: np.ndarray, y: np.ndarray, n_train: int, n_words: int) -> dict[str, float]:
    """Learn the codebook and each classifier on the first `n_train` images; return accuracies."""
    train, test = slice(n_train), slice(n_train, None)
    cut = patches(images)
    codebook = KMeans(n_words, n_init=1, max_iter=20, random_state=0)
    codebook.fit(cut[train].reshape(-1, PATCH**2))
    words = codebook.predict(cut.reshape(-1, PATCH**2)).reshape(len(images), -1)
    counts = np.array([np.bincount(row, minlength=n_words) for row in words], dtype=float)
    measures = smm.histograms(counts, codebook.cluster_centers_)
    errors = {
        "SMM()": error_percent(smm.SMM(), measures, y, train, test),
        "SearchCV(SMM())": error_percent(smm.SearchCV(smm.SMM(), cv=3), measures, y, train, test),
        "chi-square SVM, tuned": chi_square_error(counts, y, n_train),
        "RBF SVM on counts": error_percent(SVC(C=10), counts, y, train, test),
        "RBF SVM on pixels": error_percent(SVC(C=10), images, y, train, test),
    }
    return {name: 100 - error for name, error in errors.items()}


def run(smoke: bool) -> Iterator[Table]:
    """USPS images as histograms of patches, against a chi-square SVM."""
    usps = load_usps()
    n_train, n_test, sizes, draws = (100, 50, [16], 1) if smoke else (1000, 2007, [64, 512], 3)
    rows = []
    for n_words in sizes:
        trials = []
        for seed in range(draws):
            chosen, _ = random_split(len(usps.y_train), n_train, 0, seed)
            images = np.vstack([usps.X_train[chosen], usps.X_test[:n_test]])
            y = np.concatenate([usps.y_train[chosen], usps.y_test[:n_test]])
            trials.append(compare(images, y, n_train, n_words))
        rows.append({"codebook": n_words, **summarise(trials)})
    yield Table(
        "USPS as histograms of patches: accuracy in %",
        f"Ten digits. An image is its 25 patches of {PATCH} x {PATCH} pixels, counted over a "
        f"k-means codebook of the training patches. {draws} draws of {n_train:,} training images, "
        f"tested on {n_test:,} of the test set, ± the standard error over draws.",
        rows,
    )
