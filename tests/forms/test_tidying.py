"""Closed forms take the shape that a person would write, and tidying never changes a value."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from fgsym.forms.export import to_sympy, to_text
from fgsym.forms.ordering import first_largest, is_nonnegative, maximum
from fgsym.forms.polish import polished
from fgsym.forms.probit import Phi, with_phi
from fgsym.forms.ring import Ring

p, q, r = sympy.symbols("p q r", positive=True)
J, K = sympy.symbols("J K", real=True)
POINTS = [
    {p: "2/7", q: "5/11", r: "13/3", J: "3/5", K: "-7/4"},
    {p: "19/20", q: "1/30", r: "1/9", J: "-2", K: "1/3"},
]
ATOMS = [p, q, r, 1 - p, 1 - q, sympy.sqrt(r), sympy.sqrt(2), sympy.E, *map(sympy.Rational, ("1", "2", "3", "1/2"))]
ATOMS += [sympy.exp(x) for x in (J, -J, 2 * J, K / 2, -K / 2, J + K, J * K)] + [sympy.cosh(J), sympy.tanh(K) ** 2]


def new_ring():
    ring = Ring()
    ring.bound(p, Fraction(0), Fraction(1))
    ring.bound(q, Fraction(0), Fraction(1))
    return ring


def combined(children):
    several = st.lists(children, min_size=2, max_size=3)
    quotients = st.tuples(children, children).map(lambda pair: pair[0] / pair[1])
    return several.map(lambda xs: sympy.Add(*xs)) | several.map(lambda xs: sympy.Mul(*xs)) | quotients


positive = st.recursive(st.sampled_from(ATOMS), combined, max_leaves=9)
signed = st.tuples(positive, positive).map(lambda pair: pair[0] - pair[1])
seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)


def at(expression, point):
    return float(expression.xreplace({name: sympy.Rational(value) for name, value in point.items()}).evalf(40))


@seeded
@given(positive | signed)
def test_tidying_keeps_the_value(expression):
    ring = new_ring()
    form = ring.read(expression)
    for tidied in (form, polished(form), polished(ring.factored(form, {}))):
        as_text = sympy.sympify(to_text(tidied), locals={symbol.name: symbol for symbol in POINTS[0]})
        for point in POINTS:
            expected = pytest.approx(at(expression, point), rel=1e-12, abs=1e-25)
            assert [at(to_sympy(tidied), point), at(as_text, point)] == [expected] * 2


def normal_cdf(x):
    return (1 + sympy.erf(x / sympy.sqrt(2))) / 2


@seeded
@given(st.recursive(st.sampled_from([p, 1 - p, *map(normal_cdf, (J, -J, K - r, -1))]), combined, max_leaves=7))
def test_writing_phi_keeps_the_value(expression):
    ring = new_ring()
    written = to_sympy(polished(with_phi(ring, ring.read(expression)))).replace(Phi, normal_cdf)
    for point in POINTS:
        assert at(written, point) == pytest.approx(at(expression, point), rel=1e-12)


@seeded
@given(st.lists(positive, min_size=2, max_size=4))
def test_a_maximum_drops_only_what_never_wins(expressions):
    ring = new_ring()
    forms = list(map(ring.read, expressions))
    best = first_largest(ring, forms)
    for point in POINTS:
        values = [at(expression, point) for expression in expressions]
        assert at(to_sympy(polished(maximum(ring, forms))), point) == pytest.approx(max(values), rel=1e-12)
        assert best is None or values[best] == pytest.approx(max(values), rel=1e-12)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (3 * (1 - p), "3*(1 - p)"),
        (sympy.expand((1 - p) ** 20), "(1 - p)**20"),
        (sympy.expand(p * r + (1 - p) * (q + (1 - q) * r**2)), "p*r + (1 - p)*(q + r**2*(1 - q))"),
        (p * q + p * r, "p*(q + r)"),
        (22 + 2 * r, "2*(11 + r)"),
        ((1 - p**2) / (1 - p), "1 + p"),
        (sympy.exp(J) + sympy.exp(-J), "2*cosh(J)"),
        (sympy.exp(J) - sympy.exp(-J), "2*sinh(J)"),
        ((sympy.exp(2 * J) - 1) / (sympy.exp(2 * J) + 1), "tanh(J)"),
        (sympy.exp(J) / (1 + sympy.exp(J)), "1/(1 + exp(-J))"),
        (1 + sympy.E, "1 + exp(1)"),
    ],
)
def test_the_form_a_person_would_write(expression, text):
    assert to_text(polished(new_ring().read(expression))) == text


def test_a_complement_stays_whole_in_sympy():
    assert to_sympy(new_ring().read(3 * (1 - p))).args == (3, 1 - p)


@pytest.mark.parametrize(
    ("expression", "is_proved"),
    [
        (1 - p * q, True),
        (p - p**2, True),
        (r * (1 - p), True),
        (3 - sympy.E, True),
        (p - q, False),
        (1 - r, False),
        (J, False),
    ],
)
def test_signs_over_the_domain(expression, is_proved):
    ring = new_ring()
    assert is_nonnegative(ring, ring.read(expression)) == is_proved
