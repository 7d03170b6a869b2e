"""Search a policy for your own LightningModule and DataModule, with a metric that the module logs as the reward.

python examples/own_module.py [key=value ...]
"""

import sys

import pytorch_lightning as pl
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset, random_split

import augsearch


class Digits(pl.LightningDataModule):
    """scikit-learn's 1,797 digits of 8x8 pixels."""

    def __init__(self) -> None:
        super().__init__()
        digits = load_digits()
        images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
        whole = TensorDataset(images, torch.tensor(digits.target))
        self.train, self.val, self.test = random_split(whole, [0.2, 0.3, 0.5], torch.Generator().manual_seed(0))

    def train_dataloader(self) -> DataLoader:
        return DataLoader(self.train, batch_size=32, shuffle=True)

    def val_dataloader(self) -> DataLoader:
        return DataLoader(self.val, batch_size=256)

    def test_dataloader(self) -> DataLoader:
        return DataLoader(self.test, batch_size=256)


class Model(pl.LightningModule):
    def __init__(self, num_classes: int, lr: float = 0.003) -> None:  # the search supplies num_classes
        super().__init__()
        self.lr = lr
        self.net = nn.Sequential(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 6 * 6, num_classes))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.net(images)

    def training_step(self, batch: list[torch.Tensor], batch_idx: int) -> torch.Tensor:
        images, labels = batch
        return cross_entropy(self(images), labels)

    def validation_step(self, batch: list[torch.Tensor], batch_idx: int) -> None:
        images, labels = batch
        self.log("val_loss", cross_entropy(self(images), labels))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.lr)


overrides = ["search.monitor=val_loss", "search.mode=min", "search.trials=32", "trainer.check_val_every_n_epoch=10"]
result = augsearch.search(Digits(), model=Model, overrides=overrides + sys.argv[1:])
print(f"Verdict: {result.verdict['outcome']}, with the report in {result.run_dir}")
