"""Published tables of measurements, read from a folder that the user names. See docs/performance.md."""

from pathlib import Path

import pandas as pd


def read(folder, name):
    return pd.read_csv(Path(folder, f"{name}.csv"), keep_default_na=False, na_values=[""])
