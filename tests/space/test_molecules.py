"""Parameters and mixtures that are molecules."""

import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import Crippen
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

from bocli import descriptions, extras
from bocli.space import labels, molecules
from bocli.store import smiles
from tests.campaigns import play, write_campaign
from tests.conftest import declare, spawn, write

MOLECULE = {"m": {"type": "molecule"}}
NAMED = """
    parameters:
      solvent: {type: molecule, values: {EtOH: CCO, toluene: Cc1ccccc1, brine: "O.[Na+].[Cl-]"}}
    objectives:
      y: {goal: maximize}
"""
GROUPS = ["", "C", "CC", "CCCC", "CCCCCC", "O", "N", "Cl", "Br", "F", "OC", "C#N", "C(=O)O", "C(F)(F)F", "S", "CO"]
LIBRARY = list(
    {
        Chem.CanonSmiles(s := f"c1c{f'({a})' * bool(a)}cc{ring}c1{b}"): s
        for a, b, ring in product(GROUPS, GROUPS, "cn")
    }.values()
)


def log_p(rows):
    return [Crippen.MolLogP(Chem.MolFromSmiles(each)) for each in rows["m"]]


@pytest.mark.parametrize(
    ("first", "second", "are_one"),
    [
        ("CCO", "OCC", True),
        ("c1ccccc1", "C1=CC=CC=C1", True),
        ("[Na+].[Cl-]", "[Cl-].[Na+]", True),
        ("*CCO*", "*COC*", True),
        ("[*]CC([*])c1ccccc1", "*C(c1ccccc1)C*", True),
        ("*CCO*", "*CCCO*", False),
        ("*/C=C/c1ccc(*)cc1", "*/C=C\\c1ccc(*)cc1", False),
        ("[CH3:1]O", "CO", True),
        ("*CC*", "C1CCCCC1", False),
        ("C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", False),
        ("C/C=C/C", "C/C=C\\C", False),
        ("CO", "[Co]", False),
    ],
)
def test_two_spellings_are_one_molecule_and_two_isomers_are_not(first, second, are_one):
    assert (smiles.canonical(first) == smiles.canonical(second)) == are_one


def test_a_named_molecule_is_known_by_its_name_and_by_any_spelling(bo):
    declare(NAMED)
    for y, label in enumerate(["etoh", "OCC", "c1ccccc1C", "[Cl-].O.[Na+]"]):
        bo("observe", f"solvent={label}", f"y={y}")
    assert [row["solvent"] for row in bo("trials").rows] == ["EtOH", "EtOH", "toluene", "brine"]
    assert 'Did you mean "toluene"' in bo("observe", "solvent=tolune", "y=1", status=2).err
    assert "not one of its molecules" in bo("observe", "solvent=CCCO", "y=1", status=2).err


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ("[CCO, C1CC]", 'cannot read the SMILES "C1CC"'),
        ('[CCO, "CC O"]', "has a space"),
        ('[CCO, "C(C)(C)(C)(C)C"]', "valence"),
        ("[CCO, OCC]", '"OCC" is the same molecule as "CCO"'),
    ],
)
@pytest.mark.parametrize("acquisition", ["auto", "random"])
def test_a_fault_in_the_values_is_named(bo, values, said, acquisition):
    declare(
        f"parameters:\n  m: {{type: molecule, values: {values}}}\nobjectives: {{y: {{goal: maximize}}}}\n",
        f"strategy: {{acquisition: {acquisition}}}",
    )
    assert re.search(f"campaign.yaml:2.*{said}", bo("suggest", "--dry-run", status=2).err)


def test_a_smiles_is_not_taken_for_a_name_in_other_letters(bo):
    declare(NAMED.replace("EtOH: CCO", 'Co: "[Co]", MeOH: CO'))
    bo("observe", "solvent=CO", "y=1")
    assert bo("trials").rows[0]["solvent"] == "MeOH"


def test_a_molecule_that_is_named_in_mid_campaign_has_been_tried_and_a_lost_name_is_explained(bo):
    declare(NAMED.replace('{EtOH: CCO, toluene: Cc1ccccc1, brine: "O.[Na+].[Cl-]"}', "[OCC, O]"))
    bo("observe", "solvent=OCC", "y=1")
    declare(NAMED)
    assert sorted(row["solvent"] for row in bo("suggest", "-n", 3).rows) == ["brine", "toluene"]
    declare(NAMED.replace("toluene: Cc1ccccc1, ", ""))
    assert (len(bo("trials").rows), 'constraint `solvent != "toluene"`' in bo("check", status=2).err) == (3, True)


def test_a_constraint_has_to_spell_a_molecule_as_the_pool_does(bo, folder):
    write_campaign(folder, pd.DataFrame({"m": ["OCC", "CO"]}), parameters=MOLECULE, constraints=['m != "CCO"'])
    assert '"CCO" is not a value of m' in bo("check", status=2).err


def test_init_keeps_benzene_and_cyclohexane_apart_among_plain_labels(bo):
    labels = ["c1ccccc1", "C1CCCCC1", "CCO", "none"] * 2
    pd.DataFrame({"m": labels, "y": np.sin(range(8))}).to_csv("a.csv", index=False)
    assert "SMILES, but for none" in bo("init", ".", "--from", "a.csv", "--maximize", "y").err
    assert [row["m"] for row in bo("trials").rows] == labels


def test_only_molecules_have_named_values(bo):
    declare(NAMED.replace("molecule", "categorical"))
    assert "only molecules have named values" in bo("check", status=2).err


def test_without_rdkit_the_message_says_what_to_install(bo, monkeypatch):
    declare(NAMED)
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    monkeypatch.setattr(smiles, "_canonical", {})
    assert "pip install rdkit" in bo("check", status=2).err


def test_a_pool_has_each_molecule_once_however_it_is_spelt(bo):
    declare("parameters: {m: {type: molecule}}\nobjectives: {y: {goal: maximize}}\ncandidates: pool.csv\n")
    write("pool.csv", "m\nCCO\nCCN\nOCC\nCCC\nCCCl\n")
    bo("observe", "m=NCC", "y=1")
    with Path("trials.csv").open("a") as record:
        record.write(",,,ClCC,2,,,,\n")
    assert (bo("trials").rows[0]["m"], sorted(row["m"] for row in bo("suggest", "-n", 5).rows)) == (
        "CCN",
        ["CCC", "CCO"],
    )
    write("pool.csv", "m\nCCO\nCC(N\n")
    assert 'pool.csv:3: m: cannot read the SMILES "CC(N"' in bo("check", status=2).err


def test_salts_complexes_polymers_and_single_atoms_can_all_be_modelled(folder):
    values = [
        "[K+].[K+].[O-]C([O-])=O",
        "Cl[Pd]Cl",
        "N->[Pt](<-N)(Cl)Cl",
        "[Fe+2].c1cc[cH-]c1.c1cc[cH-]c1",
        "*CC(*)Cl",
        "[Ar]",
        "O",
        "[H][H]",
    ]
    campaign = write_campaign(folder, parameters={"m": {"type": "molecule", "values": values}})
    trials = play(campaign, lambda rows: rows["m"].str.len(), 8)
    assert sorted(trials["m"]) == sorted(values)
    assert campaign.predict(trials)["y_mean"].corr(trials["y"]) > 0.8
    X = campaign.encode(trials)
    assert (X.min() >= 0, X.max() <= 1, campaign.decode(X)["m"].tolist()) == (True, True, trials["m"].tolist())


def test_the_similarity_is_rdkits_of_counted_fragments():
    some, generator = LIBRARY[::20], GetMorganGenerator(radius=2)
    prints = [generator.GetSparseCountFingerprint(Chem.MolFromSmiles(each)) for each in some]
    expected = np.array([DataStructs.BulkTanimotoSimilarity(each, prints) for each in prints])
    found = molecules.features(some)
    assert molecules.similarities(found, np.array([3, 7])) == pytest.approx(expected[:, [3, 7]], abs=1e-6)
    coordinates = labels.by_fragments(found, np.array([]))
    assert coordinates @ coordinates.T == pytest.approx(expected, abs=0.05)


def test_the_search_finds_the_greasiest_molecules_and_says_why(bo, folder):
    pool = pd.DataFrame({"m": LIBRARY})
    trials = play(write_campaign(folder, pool, parameters=MOLECULE), log_p, 24, batch=4)
    assert (trials["y"] >= np.sort(log_p(pool))[-10]).sum() >= 6  # about 0.6 at random
    assert re.search("highest with .*; .*rises with logP", bo("explain").rows[0]["direction"])
    bo("report")
    assert Path("report.html").read_text(encoding="utf-8").count('<img src="data:image/svg+xml') == 5


def test_only_new_molecules_are_described_when_a_pool_grows(bo, folder, monkeypatch):
    write_campaign(folder, pd.DataFrame({"m": LIBRARY[:120]}), parameters=MOLECULE)
    bo("check")
    described, features = [], molecules.features
    monkeypatch.setattr(molecules, "features", lambda texts: described.extend(texts) or features(texts))
    campaign = write_campaign(folder, pd.DataFrame({"m": LIBRARY[122::-1]}), parameters=MOLECULE)
    cached = campaign.encode({"m": LIBRARY[5]})
    assert sorted(described) == sorted(LIBRARY[120:123])
    descriptions._of_molecules.cache_clear()
    assert (
        write_campaign(folder / "fresh", pd.DataFrame({"m": LIBRARY[122::-1]}), parameters=MOLECULE)
        .encode({"m": LIBRARY[5]})
        .equal(cached)
    )


def test_the_workers_that_describe_a_large_pool_end_with_the_command(folder):
    chains = ["C" * length + group + "C" * other for length, group, other in product(range(1, 14), "NOS", range(14))]
    write_campaign(folder, pd.DataFrame({"m": chains + LIBRARY}), parameters=MOLECULE)
    _, said = spawn("check").communicate(timeout=100)  # which waits for all who hold its pipes
    assert re.fullmatch(r"Describing \d+ molecules. This is done once.\nNo faults.*\n", said)


def test_a_part_of_a_mixture_that_was_never_used_is_like_those_that_were(folder):
    parts = {
        "water": "O",
        "methanol": "CO",
        "glycol": "OCCO",
        "hexane": "CCCCCC",
        "octane": "CCCCCCCC",
        "toluene": "Cc1ccccc1",
    }
    used, greasiness = ["water", "methanol", "hexane", "toluene"], np.array([-0.8, -0.4, 2.6, 2])
    shares = np.random.default_rng(0).dirichlet([0.5] * 4, 20)
    campaign = write_campaign(folder, mixtures={"solvent": {"type": "molecule", "parts": parts}})
    campaign.observe(pd.DataFrame(shares, columns=used).assign(glycol=0, octane=0, y=shares @ greasiness))
    glycol, octane = campaign.predict([dict.fromkeys(parts, 0) | {name: 1} for name in ("glycol", "octane")])["y_mean"]
    assert octane > glycol + 1


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (LIBRARY[:12], "molecule"),
        (["NaCl", "KBr", "CaF2", "MgO"] * 3, "formula"),
        (["B", "C", "N", "NO"] * 3, "categorical"),
    ],
)
def test_init_recognises_a_column_of_smiles(bo, labels, kind):
    pd.DataFrame({"m": labels, "t": range(0, 36, 3), "y": np.sin(range(12))}).to_csv("a.csv", index=False)
    bo("init", ".", "--from", "a.csv", "--maximize", "y")
    assert f"m: {{type: {kind}" in Path("campaign.yaml").read_text()
    assert [row["m"] for row in json.loads(bo("trials", "--format", "json").out)] == labels


def test_init_asks_where_a_column_could_be_formulas_too(bo):
    pd.DataFrame({"m": ["CO", "CCO", "CCCN", "CCN"] * 3, "y": np.sin(range(12))}).to_csv("a.csv", index=False)
    start = "init", ".", "--from", "a.csv", "--maximize", "y"
    assert '--type "m=molecule"' in bo(*start, status=2).err
    bo(*start, "--type", "m=molecule")
    assert "type: molecule" in Path("campaign.yaml").read_text()
