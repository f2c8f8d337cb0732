"""Formulas, elements and descriptors."""

import pandas as pd
import pytest

from bocli import InputError, descriptions
from bocli.space import chemistry
from tests.campaigns import write_campaign
from tests.conftest import write


@pytest.mark.parametrize(
    ("formula", "atoms"),
    [
        ("In2O3", {"In": 2, "O": 3}),
        ("Ca(OH)₂", {"Ca": 1, "O": 2, "H": 2}),
        ("CuSO4·5H2O", {"Cu": 1, "S": 1, "O": 9, "H": 10}),
        ("NaN", {"Na": 1, "N": 1}),
        ("KCNO", dict.fromkeys("KCNO", 1)),
    ],
)
def test_a_formula_is_read_as_a_chemist_would(formula, atoms):
    assert chemistry.atoms(formula) == atoms


@pytest.mark.parametrize(
    "formula", ["MAPbI3", "CuSO4.5H2O", "YBCO", "Ba1-xKxBiO3", "Fe2(O3", "nacl", "Fe0", ")Fe(", "Fe1.2.3"]
)
def test_a_formula_with_no_certain_reading_is_refused(formula):
    assert not chemistry.is_formula(formula)


@pytest.mark.parametrize("kind", ["categorical", "formula"])
def test_chemistry_carries_over_to_elements_that_were_never_tried(folder, kind):
    radii = {
        "Li": 145,
        "Na": 180,
        "Rb": 235,
        "Be": 105,
        "Mg": 150,
        "Sr": 200,
        "Ba": 215,
        "B": 85,
        "Al": 125,
        "C": 70,
        "Si": 110,
    }
    suffix = "F" * (kind == "formula")
    campaign = write_campaign(
        folder, parameters={"e": {"type": kind, "values": [e + suffix for e in (*radii, "K", "N")]}}
    )
    campaign.observe(pd.DataFrame({"e": [e + suffix for e in radii], "y": radii.values()}))
    large, small = campaign.predict(pd.DataFrame({"e": ["K" + suffix, "N" + suffix]}))["y_mean"]
    assert large > 175 > 115 > small


def test_descriptors_carry_over_to_labels_that_were_never_tried(folder):
    sizes = dict(zip("abcdefgh", [5, 1, 7, 3, 9, 2, 0, 6], strict=True))
    write("d.csv", "gas,size\n" + "".join(f"{label},{size}\n" for label, size in sizes.items()))
    spec = {
        "parameters": {"gas": {"type": "categorical", "values": list(sizes), "descriptors": "d.csv"}},
        "strategy": {"acquisition": "exploit"},
    }
    campaign = write_campaign(folder, **spec)
    campaign.observe(pd.DataFrame({"gas": list("abcdf"), "y": [sizes[label] for label in "abcdf"]}))
    assert campaign.suggest(3)["gas"].tolist() == ["e", "h", "g"]
    write("d.csv", "gas,size\na,1\n")
    with pytest.raises(InputError, match='no row for gas = "b"'):
        campaign.suggest()


def test_the_cache_of_formulas_changes_nothing(folder):
    pool = pd.DataFrame({"f": [f"Fe{a}Ni{b}O" for a in range(1, 47) for b in range(1, 47)]})
    campaign = write_campaign(folder, pool, parameters={"f": {"type": "formula"}})
    campaign.observe(pool[:3000:300].assign(y=range(8)))
    picks = [campaign.suggest(3, dry_run=True)["f"].tolist()]
    (cache,) = folder.glob(".bo/formulas*")
    for content in (cache.read_bytes(), b"torn"):
        cache.write_bytes(content)
        descriptions._of_formulas.cache_clear()
        picks.append(campaign.suggest(3, dry_run=True)["f"].tolist())
    assert picks[0] == picks[1] == picks[2]
