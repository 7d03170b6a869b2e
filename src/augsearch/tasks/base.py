"""All that differs from one task to another, once its targets have been read. No other code asks which task it is.

A metric gives each image a value, whose mean under `weights` is the score. For a metric that is not a mean over
images, the value is the score plus the image's influence on it. The verdict's interval needs no more than that.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.gallery import gallery
from augsearch.child.work import Model
from augsearch.config.schema.run import Settings
from augsearch.data.dataset import Data
from augsearch.data.frames import Size
from augsearch.data.items import ItemForm
from augsearch.data.source import spread
from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import FIXED_RECIPES

Fields = dict[str, Any]  # of a Result


class ClassScores(NamedTuple):
    """A child's score for one class, label or number, as the plain mean of some images' values."""

    name: str
    rows: np.ndarray
    values: np.ndarray
    images: int  # that have the class


@dataclass(frozen=True)
class Task(ABC):
    names: list[str]  # of its classes, labels or numbers
    form: ItemForm  # of the items of the user's Dataset

    name: ClassVar[str]
    noun: ClassVar[str] = "classes"
    net: ClassVar[str] = "convnet"  # the default child
    small_side: ClassVar[int | None] = 32  # of the images, where that net is a stand-in
    batch_size: ClassVar[int] = 64  # of a net that has none of its own
    most_trials: ClassVar[int | None] = None  # unless the user asks for more
    most_playoff_seeds: ClassVar[int | None] = None
    recipes: ClassVar[tuple[str, ...]] = FIXED_RECIPES  # the rivals
    shown: ClassVar[tuple[str, ...]] = ("none", "randaugment", "trivialaugment")  # in the verdict, besides the best
    idle_keys: ClassVar[tuple[str, ...]] = ("search.reward", "child.crop_size")  # the settings that cannot act on it
    placed: ClassVar[bool] = False  # whether targets lie on the image, and move with it
    mixes: ClassVar[bool] = False  # whether targets are class indices, which Mixup and CutMix can blend
    reads_outputs: ClassVar[bool] = True  # or else only a logged metric scores a child
    mode: ClassVar[str] = "max"
    perfect: ClassVar[float] = 1
    class_metric: ClassVar[str]
    metric_beside: ClassVar[str | None] = None  # which the verdict gives too
    few_images: ClassVar[int] = 200  # a test set below this is small
    lucky_image: ClassVar[float] = 0  # how far one image's value may lie from the rest, even if none is seen to

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        return cls(data.classes, data.form)

    # The child

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def crop(self) -> Size | None:
        """The most of an image that a training batch holds."""
        return None

    def epochs(self, images: int) -> int:
        return max(2, round(20 * (1000 / images) ** 0.5))

    def output_shape(self, size: Size) -> tuple[int, ...]:
        return (self.outputs,)

    def for_model(self, model: Model, net: nn.Module) -> Self:
        """With targets in the form that this model expects."""
        return self

    def at_scale(self, factor: float) -> Self:
        """For images that a stand-in has shrunk."""
        return self

    @abstractmethod
    def loss(self, smoothing: float, reduction: str = "mean") -> nn.Module: ...

    @property
    def loss_arguments(self) -> dict[str, Any]:
        """For a loss of the user's, if it has such parameters."""
        return {}

    def logged(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """What the built-in module logs in validation, besides the loss."""
        return {}

    # Batches

    def resized(self, labels: np.ndarray, size: Size) -> np.ndarray:
        return labels

    def stored(self, labels: np.ndarray, device: torch.device) -> Any:
        """A split's targets, where its children train."""
        return torch.from_numpy(labels).to(device)

    def taken(self, targets: Any, indices: Tensor) -> Any:
        return torch.index_select(targets, 0, indices)

    def moved(self, targets: Any, plan: np.ndarray, size: Size) -> Any:
        """Of what `taken` gave, after their images have been through the plan."""
        return targets

    def as_samples(self, targets: Any) -> list[Any]:
        """Placed targets as a torchvision transform takes them, and `from_samples` is the reverse."""
        raise TypeError(f"The targets of {self.name} do not move.")

    def from_samples(self, samples: list[Any], like: Any) -> Any:
        raise TypeError(f"The targets of {self.name} do not move.")

    def encoded(self, targets: Any) -> Any:
        """As the loss takes them."""
        return targets

    def padded(self, images: Tensor) -> Tensor:
        return images

    def small_batch(self, images: np.ndarray) -> Tensor:
        """Two of them as they are trained on, to try a net with."""
        height, width = self.crop or images.shape[2:]
        return self.padded(torch.tensor(images[:2, :, :height, :width]))

    def batch(self, images: Tensor, targets: Any, as_dataset: bool) -> Any:
        """For a LightningModule, which may change it in place. `as_dataset` keeps the keys of the user's items."""
        keyed = as_dataset and self.form.image_key
        return self.form.item(images, targets.clone()) if keyed else [images, targets.clone()]

    # Scores

    @property
    @abstractmethod
    def metric(self) -> str: ...

    @property
    def sign(self) -> int:
        """Makes a change in the metric a gain."""
        return 1 if self.mode == "max" else -1

    def kept(self, outputs: Tensor, labels: np.ndarray) -> np.ndarray:
        """All that the metrics need of a net's outputs for some images."""
        if outputs.numel() != len(labels) * self.outputs:
            raise self.misfit(outputs, labels)
        return outputs.float().cpu().numpy().reshape(len(labels), -1)

    def misfit(self, outputs: Tensor, labels: np.ndarray) -> InputError:
        return InputError(f"it gives {tuple(outputs.shape)} for {len(labels)} images of {self.outputs} {self.noun}")

    def validated(self, kept: np.ndarray, labels: np.ndarray) -> Fields:
        score = float(self.values({"kept": kept}, labels) @ self.weights(labels))
        return {"reward": score, "val_score": score}

    def tested(self, kept: np.ndarray, labels: np.ndarray) -> Fields:
        return {"kept": kept}

    def for_test(self, labels: np.ndarray) -> Self:
        """As the verdict scores these test images."""
        return self

    def answers(self, record: Mapping[str, Any], labels: np.ndarray) -> np.ndarray:
        """A verdict child's, for each test image."""
        return record["kept"] if "kept" in record else self.wrong(labels)

    @abstractmethod
    def wrong(self, labels: np.ndarray) -> np.ndarray:
        """The answers that a child gets which diverged."""

    def values(self, record: Mapping[str, Any], labels: np.ndarray) -> np.ndarray:
        """Of each image. By default, the mean over the classes that can be scored."""
        each = [own.values for own in self.by_class(self.answers(record, labels), labels)]
        return np.mean(each or [np.zeros(len(labels))], axis=0)

    def weights(self, labels: np.ndarray) -> np.ndarray:
        return np.full(len(labels), 1 / len(labels))

    @abstractmethod
    def chance(self, labels: np.ndarray) -> float:
        """The best score that a net can expect without looking at the images."""

    @abstractmethod
    def by_class(self, answers: np.ndarray, labels: np.ndarray) -> Iterator[ClassScores]: ...

    def beside(self, answers: np.ndarray, labels: np.ndarray) -> float:
        """The score in `metric_beside`."""
        raise TypeError(f"{self.name} has one metric.")

    def truth(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """What predictions.npz holds besides the answers."""
        return {"labels": labels}

    # For people

    def examples(self, labels: np.ndarray, count: int) -> np.ndarray:
        """The rows that a gallery shows."""
        return np.array(spread(len(labels), count))

    def drawn(self, pictures: np.ndarray, targets: Any) -> np.ndarray:
        """RGB images (N, 3, H, W), with their moved targets drawn over them."""
        return pictures

    def gallery(self, policy: Policy, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        def draw(cells: np.ndarray, plan: np.ndarray) -> np.ndarray:
            targets = self.stored(np.repeat(labels, len(cells) // len(labels), axis=0), torch.device("cpu"))
            return self.drawn(cells, self.moved(targets, plan, (cells.shape[2], cells.shape[3])))

        return gallery(policy, images, draw)

    @property
    def usage(self) -> dict[str, str]:
        """More `arguments` of PolicyTransform, and a `note` on using it as it was judged."""
        return {}


def pseudo_values(score: Any, left_out: np.ndarray) -> np.ndarray:
    """The jackknife's, from the score without each image in turn. They are centred, so their mean is the score."""
    return score + (len(left_out) - 1) * (left_out.mean(0) - left_out)
