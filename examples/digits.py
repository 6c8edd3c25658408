"""A classifier of scikit-learn's digits, evolved on its accuracy, which has no gradient.

python -m examples.digits
"""

import torch
from sklearn.datasets import load_digits
from torch import nn

import neuroevo


def accuracy(module: nn.Module, batch: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
    images, labels = batch
    return (module(images).argmax(1) == labels).float().mean()


def main(seed: int = 0, **options) -> float:
    """The accuracy on 360 images that neither the search nor the choice of the best has seen."""
    torch.manual_seed(seed)
    images, labels = load_digits(return_X_y=True)
    images, labels = torch.tensor(images / 16).float(), torch.tensor(labels)
    test, validation, train = (
        (images[rows], labels[rows]) for rows in torch.randperm(len(labels)).split([360, 237, 1200])
    )
    network = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    data = torch.utils.data.DataLoader(list(zip(*train, strict=True)), 240, shuffle=True)
    run = neuroevo.maximize(
        accuracy, network, data=data, validation=[validation], seed=seed, **options
    )
    return float(accuracy(run.best.solution, test))


if __name__ == "__main__":
    print(f"Accuracy on held-out images: {main():.1%}")
