import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli.spec.expression import Expression


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("a + b <= 0.3", {"a": 0.1, "b": 0.2}, 1),
        ("a + b < 0.3", {"a": 0.1, "b": 0.2}, 0),
        ("a + b - 0.3 == 0", {"a": 0.1, "b": 0.2}, 1),
        ("a == 1", {"a": 1 + 5e-10}, 1),
        ("a == 1", {"a": 1 + 5e-9}, 0),
        ("a == 1e-20", {"a": 2e-20}, 0),
        ("0 < a <= b < 3", {"a": 2, "b": 2}, 1),
        ("count(a, b, 0, -1)", {"a": 0, "b": 3}, 2),
        ('gas != "NO" or T <= 600', {"gas": "NO", "T": 700}, 0),
        ("`T (°C)` - µ * lambda", {"T (°C)": 10, "µ": 2, "lambda": 3}, 4),
        ("2 if not yield else 3", {"yield": 0}, 2),
        ("log ≥ log(1) − 1", {"log": -1}, 1),
        ("a > 1 or b > 1", {"a": math.nan, "b": 2}, 1),
        ("glass == true", {"glass": 1}, 1),
    ],
)
def test_it_gives_the_value_as_written(text, values, expected):
    assert Expression.parse(text)(values) == expected


@pytest.mark.parametrize("text", ["a > 1", "not a > 1", "a != 1", "a > 1 and 1 > 0"])
def test_nothing_holds_of_a_missing_value(text):
    assert not Expression.parse(text).holds({"a": math.nan})


@pytest.mark.parametrize(
    "text", ["a.real", "a[0]", "[a]", "a is b", "max(*a)", "max(a=1)", "(a)(b)", "a b", "...", "f'{a}'", "exp()"]
)
def test_the_rest_of_python_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        Expression.parse(text)


def test_a_label_can_be_compared_with_an_empty_column():
    assert Expression.parse('gas == "Ar"').holds({"gas": []}).tolist() == []


def test_a_tower_of_powers_is_only_infinite():
    assert Expression.parse("9 ** 9 ** 9 ** 9")({}) == math.inf


sums = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5", "1e1"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
        st.builds("({} if {} < {} else abs(-{}))".format, inner, inner, inner, inner),
    ),
    max_leaves=12,
)


@given(sums, st.integers(-9, 9), st.integers(-9, 9))
def test_it_agrees_with_python(text, a, b):
    assert Expression.parse(text)({"a": float(a), "b": float(b)}) == pytest.approx(eval(text, {"a": a, "b": b}))


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from([*"ab1.e()+-*/<>=!,`\"' _:\\", "if ", "else ", "not ", "min", "**", "µ", "²"]), max_size=14
    ).map("".join)
)
def test_any_text_is_either_refused_or_can_be_evaluated(text):
    expression = None
    with suppress(ValueError):
        Expression.parse(text).check_labels({})
        expression = Expression.parse(text)
    assert expression is None or expression(dict.fromkeys(expression.names, 1.5)).dtype == float
