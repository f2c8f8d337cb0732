# A screen of reagents that are given as SMILES. It needs bo's `molecules` extra.
version: 1

parameters:
  ligand:
    type: molecule                 # what is learnt of one carries over to those that are like it
    values:                        # trials.csv has the names
      PPh3: "c1ccc(cc1)P(c1ccccc1)c1ccccc1"
      P(o-tol)3: "Cc1ccccc1P(c1ccccc1C)c1ccccc1C"
      PCy3: "C1CCC(CC1)P(C1CCCCC1)C1CCCCC1"
      PtBu3: "CC(C)(C)P(C(C)(C)C)C(C)(C)C"
      JohnPhos: "CC(C)(C)P(c1ccccc1-c1ccccc1)C(C)(C)C"
      SPhos: "COc1cccc(OC)c1-c1ccccc1P(C1CCCCC1)C1CCCCC1"
      dppe: "C(CP(c1ccccc1)c1ccccc1)P(c1ccccc1)c1ccccc1"
  base:
    type: molecule
    values: {K2CO3: "[K+].[K+].[O-]C([O-])=O", KOtBu: "[K+].CC(C)(C)[O-]", NEt3: "CCN(CC)CC"}
  temperature: {type: discrete, values: [40, 60, 80, 100], unit: °C}

mixtures:
  solvent: {type: molecule, parts: {dioxane: "C1COCCO1", toluene: "Cc1ccccc1", water: "O"}, step: 0.1, max_parts: 2}

objectives:
  yield: {goal: maximize, unit: "%", bounds: [0, 100]}

batch_size: 6
