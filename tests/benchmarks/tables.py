"""Published tables of measurements, read from a folder that the user names. See docs/performance.md."""

from pathlib import Path

import pandas as pd

# name: file, inputs, objective, its sign, trials, batch size. The default strategy was not tuned on any of these.
POOLS = {
    "bulk modulus": ("m2ax", ["M", "A", "X"], "B", 1, 30, 1),
    "frameworks": ("cofs", slice("pore_diameter", "metals"), "selectivity_gcmc", 1, 45, 2),
    "reduction potential": ("redoxmers", slice("r1_label", "r5_label"), "ered", -1, 45, 4),
    "solvation": ("redoxmers", slice("r1_label", "r5_label"), "gsol", -1, 45, 4),
    "graphene": ("laser_graphene", slice("power", "pressure"), "target", 1, 35, 1),
}


def read(folder, name):
    return pd.read_csv(Path(folder, f"{name}.csv"), keep_default_na=False, na_values=[""])


def pool(folder, name):
    """The inputs, and the results turned so that more is better. Replicates are averaged."""
    file, inputs, objective, sign, *_ = POOLS[name]
    table = read(folder, file)
    inputs = list(table.loc[:, inputs])
    table = table.groupby(inputs, as_index=False)[objective].mean().sample(frac=1, random_state=0, ignore_index=True)
    return table[inputs], sign * table[objective]
