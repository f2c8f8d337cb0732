import logging
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from bocli import Campaign, InputError, device
from tests.campaigns import bowl, with_results
from tests.conftest import SIMPLE, declare


@pytest.mark.parametrize("name", ["cuda:99", "tpu"])
def test_a_device_that_is_not_there_is_an_error(bo, name):
    declare(SIMPLE)
    assert name in bo("suggest", "--device", name, status=2).err


def test_no_tensor_is_made_off_the_chosen_one(folder):
    """Without a GPU, this is as near as a test comes to one: each new tensor has to be told its device."""
    spec = {
        "objectives": {"y": {"goal": "maximize"}, "z": {"goal": "match", "target": 0.5}},
        "outcomes": {"ok": {"type": "binary"}},
        "constraints": ["ok"],
    }
    campaign = with_results(folder, lambda rows: {"y": bowl(rows), "z": rows["x0"], "ok": rows["x1"] < 0.7}, **spec)
    strays, makers = (
        [],
        {getattr(torch, name) for name in ("tensor", "as_tensor", "zeros", "ones", "full", "eye", "arange")},
    )

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, _, arguments=(), options=None):
            caller = sys._getframe(1).f_code.co_filename
            if function in makers and "bocli" in Path(caller).parts and not isinstance(arguments[0], torch.Tensor):
                strays.append("device" not in (options or {}) and caller)
            return function(*arguments, **(options or {}))

    with Watch():
        campaign.predict(campaign.suggest(2))
    assert set(strays) == {False}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_predicts_as_the_cpu_does(folder):
    with_results(folder)
    batch = Campaign.open(folder, device="cuda").suggest(2)
    on_each = [Campaign.open(folder, device=name).predict(batch)["y_mean"] for name in ("cpu", "cuda")]
    assert np.allclose(*on_each, atol=1e-4)


def test_only_the_cores_that_were_granted_are_used(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert device.cores() == 1


def test_a_small_campaign_takes_one_thread_and_gives_the_others_back(monkeypatch):
    monkeypatch.setattr(device, "cores", lambda: 2)
    before, used = torch.get_num_threads(), []
    torch.set_num_threads(3)
    for size in [(50, 0), (2000, 0), (50, 100_000)]:
        with device.computing(*size):
            used.append(torch.get_num_threads())
    used.append(torch.get_num_threads())
    torch.set_num_threads(before)
    assert used == [1, 2, 2, 3]


@pytest.fixture
def visible_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.mark.usefixtures("visible_gpu")
@pytest.mark.parametrize(
    ("trials", "candidates", "kind"), [(50, 0, "cpu"), (50, 5000, "cpu"), (2000, 0, "cuda"), (50, 500_000, "cuda")]
)
def test_auto_counts_both_trials_and_candidates(monkeypatch, trials, candidates, kind):
    monkeypatch.setattr(device, "_fault_of", lambda _: None)
    assert device.choose_device("auto", trials, candidates).type == kind


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that cannot be used")
@pytest.mark.usefixtures("visible_gpu")
def test_a_gpu_that_is_visible_but_cannot_be_used_is_passed_over_unless_it_was_asked_for(caplog):
    with caplog.at_level(logging.INFO, "bocli"):
        assert device.choose_device("auto", 5000).type == "cpu"
    assert "Using the CPU" in caplog.text
    with pytest.raises(InputError, match="cannot be used"):
        device.choose_device("cuda")


def test_a_gpu_takes_a_large_pool_in_a_few_chunks(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (40 * 2**30, 80 * 2**30))
    assert 500_000 / device.chunk_size(torch.device("cuda"), trials=100, outcomes=1) < 10
