"""Fuzzy ARTMAP beside artlib's C++ back end, on the letter recognition data (Frey and Slate, UCI)."""

import argparse
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP

from shaftwatch.models.artmap import Classifier, Feature, Settings
from shaftwatch_training.artmap import FuzzyArt, fit_artmap, predict
from shaftwatch_training.artmap.network import complement_code

TRAINING_ROWS = 16_000


def timed(work, runs):
    """The result, and the least CPU time of the runs."""
    results = []
    seconds = min(repeat(lambda: results.append(work()), timer=time.process_time, number=1, repeat=runs))
    return results[-1], seconds


def fit_ours(samples, targets, vigilance):
    art = FuzzyArt.empty(samples.shape[1], Settings(vigilance, recall_vigilance=0))
    art.learn(samples, targets)
    return art


def compare(samples, targets, vigilance):
    (training, test), (known, wanted) = np.split(samples, [TRAINING_ROWS]), np.split(targets, [TRAINING_ROWS])
    ours, our_fit_s = timed(partial(fit_ours, training, known, vigilance), 5)
    peer, peer_fit_s = timed(partial(FuzzyARTMAP(vigilance, 1e-3, 1.0).fit, complement_code(training), known), 2)
    found, our_predict_s = timed(partial(ours.recall, test), 5)
    peer_found, peer_predict_s = timed(partial(peer.predict, complement_code(test)), 2)
    same = np.array_equal(ours.weights.T, peer.module_a.W) and np.array_equal(found, peer_found)
    print(
        f"vigilance {vigilance}: {len(ours.map_field)} categories, {np.mean(found == wanted):.1%} right; "
        f"weights and answers {'identical to' if same else 'DIFFER from'} artlib's"
    )
    for work, our_s, peer_s, target in (
        ("fit", our_fit_s, peer_fit_s, 25),
        ("predict", our_predict_s, peer_predict_s, 6),
    ):
        print(f"  {work:8}{our_s:7.3f} s, artlib {peer_s:7.3f} s: {peer_s / our_s:5.1f}x (target {target}x)")


def vote(samples, letters):
    features = [Feature(f"f{i}", 0, 1) for i in range(samples.shape[1])]
    for voters in 5, 15:
        settings = Settings(0.9, recall_vigilance=0)
        model = fit_artmap(samples[:TRAINING_ROWS], letters[:TRAINING_ROWS], features, settings, voters=voters)
        right = np.mean(predict(model, samples[TRAINING_ROWS:]) == letters[TRAINING_ROWS:])
        print(f"{voters} voters at vigilance 0.9: {right:.1%} right (target 95%)")
    classifier = Classifier(fit_artmap(samples[:, :5], letters, features[:5], max_categories=60))
    sample = samples[0, :5]
    _, seconds = timed(lambda: [classifier.classify(sample) for _ in range(2000)], 5)
    print(f"gateway, 5 voters of 60 categories on 5 features: {seconds / 2000 * 1e6:.1f} us a sample")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds letter-recognition.data")
    lines = (parser.parse_args().folder / "letter-recognition.data").read_text().split()
    table = np.array([line.split(",") for line in lines[-20_000:]])  # some copies have a header
    samples, letters = table[:, 1:].astype(float) / 15, table[:, 0]
    for vigilance in 0.0, 0.9:
        compare(samples, np.unique(letters, return_inverse=True)[1], vigilance)
    vote(samples, letters)


if __name__ == "__main__":
    main()
