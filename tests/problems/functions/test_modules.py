import copy

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import neuroevo
from neuroevo import InputError

INPUTS = torch.randn(60, 3, generator=torch.Generator().manual_seed(0))
TARGETS = INPUTS @ torch.tensor([[1.0], [-2], [0.5]])
TRAIN, HELD = TensorDataset(INPUTS[:40], TARGETS[:40]), TensorDataset(INPUTS[40:], TARGETS[40:])
SMALL_ES = {"algorithm.kind": "es", "algorithm.population": 40}


def error(module, batch):
    return (module(batch[0]) - batch[1]).square().mean()


def network(seed=0):
    torch.manual_seed(seed)
    layers = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    layers[0].bias.requires_grad_(False)
    return layers


def same(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(a.equal(b) for a, b in pairs)


def test_validation_picks_the_best_and_the_users_module_is_untouched(search):
    module, passes = network(), []
    before = copy.deepcopy(module)

    def counted(module, batch):
        passes.append(1)
        return error(module, batch)

    data = {"data": DataLoader(TRAIN, 16, shuffle=True), "validation": DataLoader(HELD, 15)}
    run = search(counted, module, evaluations=2000, **data)
    assert same(module, before)
    assert module.training
    assert len(passes) < run.evaluations / 10
    assert run.evaluations <= 2000
    best = run.best.solution
    assert run.best.value == pytest.approx(error(best, HELD.tensors).item(), rel=1e-4)
    assert run.best.value < 0.05
    assert best[0].bias.equal(module[0].bias)
    assert same(neuroevo.load(run.path, set={"module": network(1)}).solution, best)


def test_a_function_that_vmap_cannot_run_sees_one_batch_in_each_generation(search):
    seen = []

    def plain(module, batch):
        seen.append(int(batch))
        return module.weight.square().sum().item()

    with pytest.warns(UserWarning, match="one at a time"):
        run = search(plain, nn.Linear(2, 1), data=[0, 1, 2], validation=[9], generations=4)
    assert [each for each in seen if each != 9] == [n for n in (0, 1, 2, 0) for _ in range(32)]
    assert run.evaluations == len(seen)


def test_without_data_the_function_gets_only_the_module(search):
    run = search(
        lambda m: (m.weight - 2).abs().sum(), nn.Linear(2, 1), generations=40, bounds=(-1, 1)
    )
    assert run.best.solution.weight.tolist() == [[1, 1]]
    assert run.best.value == 2


def test_a_trained_module_is_improved_and_not_ruined(search):
    module = nn.Linear(3, 1)
    module.load_state_dict({"weight": torch.tensor([[1.02, -2, 0.5]]), "bias": torch.zeros(1)})
    run = search(error, module, data=[TRAIN.tensors], generations=25, set=SMALL_ES)
    assert run.best.value < error(module, TRAIN.tensors).item() / 2


def test_a_resume_sees_the_same_batches_with_any_threads_and_a_newly_made_module(search):
    options = {"data": DataLoader(TRAIN, 16, shuffle=True), "set": SMALL_ES}
    whole = search(error, network(), generations=9, threads=2, **options)
    part = search(error, network(), generations=4, **options)
    again = {"out": part.path, "resume_if_exists": True}
    resumed = search(error, network(1), generations=9, **again, **options)
    assert resumed.last.state["algorithm.mean"].equal(whole.last.state["algorithm.mean"])
    assert same(resumed.best.solution, whole.best.solution)


def test_a_resume_says_if_it_cannot_see_the_same_batches(search):
    data = DataLoader(TRAIN, 16, shuffle=True, generator=torch.Generator().manual_seed(0))
    options = {"data": data, "validation": [HELD.tensors], "resume_if_exists": True}
    part = search(error, network(), generations=2, **options)
    with pytest.warns(UserWarning, match="does not give the batches"):
        search(error, network(), generations=3, out=part.path, **options)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(TRAIN.tensors, "put it in a list"), (iter([TRAIN.tensors]), "run out"), ([], "from 1 to")],
)
def test_data_that_cannot_serve_is_refused(search, data, cause):
    with pytest.raises(InputError, match=cause):
        search(error, network(), data=data, generations=3)
