"""The Python interface."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from bocli import Campaign, InputError
from bocli.surrogates import models
from tests.conftest import write

SPEC = {
    "parameters": {
        "T (°C)": {"type": "continuous", "bounds": (1e-4, np.float64(900))},
        "lot": {"type": "categorical", "values": np.array(["007", "NO", "null"])},
    },
    "objectives": {"y": {"goal": "maximize"}},
}


@pytest.fixture
def campaign(folder):
    return Campaign.create(folder / "c", SPEC)


def test_a_campaign_that_is_created_from_a_dict_serves_the_commands_too(bo, campaign):
    assert set(campaign.suggest(12)["lot"]) == {"007", "NO", "null"}
    assert len(bo("trials", "c").rows) == 12
    with pytest.raises(InputError, match="never overwrites"):
        Campaign.create("c", SPEC)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SPEC | {"objectives": {"y": {"goal": "maximise it"}}}, '^objectives.y.goal: .* Did you mean "maximize"'),
        (SPEC | {"seed": object()}, "takes numbers, text, lists and dicts"),
        ("campaign.yaml", "expected a dict"),
    ],
)
def test_a_mistake_in_the_dict_is_named_and_makes_no_folder(spec, message):
    with pytest.raises(InputError, match=message):
        Campaign.create("c", spec)
    assert not Path("c").exists()


def test_results_can_be_a_dict_a_list_of_them_or_a_row(campaign):
    batch = campaign.suggest(4)
    campaign.observe({"trial": 1, "y": torch.tensor(0.5)})
    campaign.observe(
        [{"trial": np.int64(2), "y": 2}, {"trial": 3, "status": "failed"}, {"T (°C)": 5, "lot": "NO", "y": 7}]
    )
    campaign.observe(batch.assign(y=4).iloc[3])
    assert campaign.trials()["y"].fillna(-1).tolist() == [0.5, 2, -1, 4, 7]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (310, "got int"),
        ([1, 2], "got int"),
        ({"trial": [1, 2], "y": [1, 2]}, "list of dicts"),
        ({"trial": 1, "yy": 2}, "no column of results"),
    ],
)
def test_what_is_no_table_is_refused(campaign, given, message):
    with pytest.raises(InputError, match=message):
        campaign.observe(given)


def test_predictions_are_fitted_again_only_when_what_they_rest_on_has_changed(folder, monkeypatch):
    parameters = {
        "x": {"type": "continuous", "bounds": [0, 1]},
        "gas": {"type": "categorical", "values": ["Ar", "N2"], "descriptors": "d.csv"},
    }
    write("d.csv", "gas,mass\nAr,40\nN2,28\n")
    campaign = Campaign.create(folder, SPEC | {"parameters": parameters})
    campaign.observe(pd.DataFrame({"x": [0, 0.3, 0.6, 0.9], "gas": "Ar", "y": [0, 3, 6, 9]}))
    fits, fit = [], models.fit_outcome
    monkeypatch.setattr(models, "fit_outcome", lambda data, name, *rest: fits.append(name) or fit(data, name, *rest))

    def predicted(x):
        return campaign.predict({"x": x, "gas": "Ar"})["y_mean"][0]

    assert (predicted(0.3), predicted(0.6), fits.count("y")) == (
        pytest.approx(3, abs=0.5),
        pytest.approx(6, abs=0.5),
        1,
    )
    campaign.observe({"trial": 2, "y": 5}, overwrite=True)
    assert (predicted(0.3) > 3.5, fits.count("y")) == (True, 2)
    write("d.csv", "gas,mass\nAr,40\nN2,14\n")
    predicted(0.3)
    assert fits.count("y") == 3
