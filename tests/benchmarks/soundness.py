"""Altered claims by the thousand: `python -m tests.benchmarks.soundness`. The tests run a small sample of them."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.check.mutations import trial

MODELS, CLAIMS_EACH = 100, 25


def main():
    with ProcessPoolExecutor() as pool:
        tally = sum(pool.map(trial, range(MODELS), [CLAIMS_EACH] * MODELS), Counter())
    print("| The altered claim is | Verdict | Diagnosis | Claims |\n|---|---|---|--:|")
    for (is_right, verdict, diagnosis), count in sorted(tally.items(), key=lambda item: (item[0][0], -item[1])):
        print(f"| {'right' if is_right else 'wrong'} | {verdict} | {diagnosis or ''} | {count} |")


if __name__ == "__main__":
    main()
