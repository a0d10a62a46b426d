"""Times a generated LDPC decoder, beside the package ldpc if it is installed: python -m tests.benchmarks.decoding"""

import time

import numpy as np

from fgsym import methods
from fgsym.codegen.module import load
from fgsym.formats import fgs
from fgsym.plan.loopy import Loopy
from fgsym.plan.question import Question

BITS, WORDS, ROUNDS, SIGMA = 1008, 500, 20, 0.78


def regular_code(rng):
    """Gallager's construction: three permutations of the bits, each cut into checks of six."""
    return np.concatenate([rng.permutation(BITS).reshape(-1, 6) for _ in range(3)])


def model_of(checks):
    lines = [f"param L[{BITS}]", f"var x[i] in {{0, 1}} for i in 0..{BITS - 1}"]
    lines.append(f"factor g[i](x[i]) = exp(-x[i] * L[i]) for i in 0..{BITS - 1}")
    for number, check in enumerate(checks):
        bits = [f"x[{bit}]" for bit in check]
        lines.append(f"factor c{number}({', '.join(bits)}) = mod({' + '.join(bits)}, 2) == 0")
    return "\n".join(lines)


def report(name, decode):
    start = time.process_time()
    bits = decode()
    each = (time.process_time() - start) / WORDS
    print(f"{name:44} {1000 * each:6.2f} ms a word, {np.any(bits, 1).sum():3} words wrong")


def time_peer(checks, ratios):
    from ldpc import BpDecoder

    matrix = np.zeros((len(checks), BITS), np.uint8)
    np.put_along_axis(matrix, checks, 1, 1)
    received, doubts = (ratios < 0).astype(np.uint8), 1 / (1 + np.exp(abs(ratios)))
    for method in ("product_sum", "minimum_sum"):
        decoder = BpDecoder(matrix, error_rate=0.1, max_iter=ROUNDS, bp_method=method, ms_scaling_factor=1.0)

        def decode_one(word, doubt, decoder=decoder):
            decoder.update_channel_probs(doubt)
            return decoder.decode(word)

        report(f"ldpc {method}, stops early", lambda one=decode_one: list(map(one, received, doubts)))


def main():
    rng = np.random.default_rng(0)
    checks = regular_code(rng)
    params = {"L": 2 * rng.normal(1, SIGMA, (WORDS, BITS)) / SIGMA**2}
    start = time.process_time()
    graph = fgs.read(model_of(checks), "code.fgs", {})
    print(f"reading the model: {time.process_time() - start:.1f} s")
    for order in ("flooding", "serial"):
        start = time.process_time()
        module = load(methods.generate(graph, Question(loopy=Loopy(ROUNDS, order=order))))
        print(f"generating {order}: {time.process_time() - start:.1f} s")
        for stop in (False, True):
            for name, maximise in (("sum-product", False), ("min-sum", True)):
                options = {"params": params, "maximise": maximise, "stop_early": stop}
                report(
                    f"fgsym {name}, {order}{', stops early' * stop}",
                    lambda module=module, options=options: module.marginals(**options)["x"].argmax(-1),
                )
    try:
        time_peer(checks, params["L"])
    except ImportError as error:
        print(f"no peer: {error}")


if __name__ == "__main__":
    main()
