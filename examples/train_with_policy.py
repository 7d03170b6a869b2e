"""Train with a found policy in an ordinary Lightning program.

python examples/train_with_policy.py outputs/my-run/policy.json [epochs]
"""

import sys

import pytorch_lightning as pl
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy, interpolate
from torch.utils.data import DataLoader, TensorDataset, random_split

import augsearch

Batch = list[torch.Tensor]


class Model(pl.LightningModule):
    def __init__(self, policy_file: str) -> None:
        super().__init__()
        self.augment = augsearch.PolicyTransform(augsearch.Policy.load(policy_file))
        layers = nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU(), nn.Flatten()
        self.net = nn.Sequential(*layers, nn.Linear(32 * 5 * 5, 10))

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        """Whole uint8 batches, on the model's device, are the fastest way. The policy goes before any scaling."""
        images, labels = batch
        if self.trainer.training:
            images = self.augment(images)
        return [images / 255, labels]

    def training_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        images, labels = batch
        return cross_entropy(self.net(images), labels)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        images, labels = batch
        self.log("test_accuracy", (self.net(images).argmax(1) == labels).float().mean())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.net.parameters(), 0.003)


# Under DDP, ranks with one seed draw the same augmentation in DataLoader workers unless workers=True.
pl.seed_everything(0, workers=True)
digits = load_digits()
images = interpolate(torch.tensor(digits.images[:, None]) * 255 / 16, 28, mode="bilinear").byte()
train, test = random_split(TensorDataset(images, torch.tensor(digits.target)), [0.7, 0.3])

model = Model(sys.argv[1])
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 20
trainer = pl.Trainer(max_epochs=epochs, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(model, DataLoader(train, batch_size=32, shuffle=True))
(scores,) = trainer.test(model, DataLoader(test, batch_size=256), verbose=False)
print(f"Test accuracy: {scores['test_accuracy']:.3f}")
