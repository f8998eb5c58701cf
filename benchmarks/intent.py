"""The speed of the decoders with the bundled grammar, on a classifier's probabilities."""

import argparse
import time
import timeit
from pathlib import Path

import numpy as np

from surgatt_ros.cli.doctor import describe_computer
from surgatt_ros.data.labels.intentions import Scores, read_probabilities
from surgatt_ros.intent.decoding.online import OnlineDecoder
from surgatt_ros.intent.decoding.parsing import parse, parse_exactly
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probabilities", type=Path, help="a folder of CSV files, which are joined")
    paths = sorted(parser.parse_args().probabilities.glob("*.csv"))
    grammar = read_grammar(bundled_grammar())
    joined = np.vstack([read_probabilities(path, grammar.labels).values for path in paths])
    print(describe_computer())
    parsers = {
        "default": lambda rows: parse(
            grammar, list(map(Scores, rows)), np.arange(float(len(rows)))
        ),
        "exact": lambda rows: parse_exactly(grammar, rows),
    }
    for name, run in parsers.items():
        short, long = (
            np.median(
                timeit.repeat(
                    lambda run=run, n=n: run(np.resize(joined, (n, joined.shape[1]))),
                    number=1,
                    repeat=5,
                )
            )
            for n in (2000, 20000)
        )
        print(
            f"Offline, {name}: 2,000 frames in {short:.2f} s; "
            f"20,000 take {long / short:.1f} times as long."
        )
    decoder, times = OnlineDecoder(grammar), []
    for second, row in enumerate(joined[:5000]):
        start = time.perf_counter()
        decoder.update(Scores(row), second)
        times.append(time.perf_counter() - start)
    median, p99 = np.percentile(times, (50, 99)) * 1e3
    print(f"Online step: {median:.2f} ms median, {p99:.2f} ms at p99.")


if __name__ == "__main__":
    main()
