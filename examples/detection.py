"""Search a policy for a detector: any task runs through a LightningModule, and its boxes follow the policy.

python examples/detection.py FOLDER [key=value ...]

FOLDER is in Pascal VOC's layout, with JPEGImages/ and Annotations/, as the BCCD blood smears are.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pytorch_lightning as pl
import torch
from PIL import Image
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss, max_pool2d
from torchvision import ops, tv_tensors

import augsearch

STRIDE = 4


class Voc(torch.utils.data.Dataset):
    def __init__(self, folder: Path) -> None:
        notes = sorted((folder / "Annotations").glob("*.xml"))
        self.images = [folder / "JPEGImages" / f"{path.stem}.jpg" for path in notes]
        self.objects = [ElementTree.parse(path).findall("object") for path in notes]
        self.names = sorted({one.findtext("name") for own in self.objects for one in own})

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Image.Image, dict[str, Tensor]]:
        image, objects = Image.open(self.images[index]).convert("RGB"), self.objects[index]
        corners = [
            [float(one.findtext(f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")] for one in objects
        ]
        boxes = tv_tensors.BoundingBoxes(torch.tensor(corners).view(-1, 4), format="XYXY", canvas_size=image.size[::-1])
        labels = torch.tensor([self.names.index(one.findtext("name")) for one in objects], dtype=torch.int64)
        return image, {"boxes": boxes, "labels": labels}


class Detector(pl.LightningModule):
    """Each cell of a grid says whether an object's centre lies in it, and gives that object's box."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride, gaps in ((3, 16, 2, 1), (16, 32, 2, 1), (32, 32, 1, 1), (32, 32, 1, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, gaps, gaps), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.kinds, self.net = kinds, nn.Sequential(*layers, nn.Conv2d(32, kinds + 4, 1))
        nn.init.constant_(self.net[-1].bias[:kinds], -3)
        self.found: list[tuple[int, float, bool]] = []  # each detection's class and score, and whether it is right
        self.wanted = torch.zeros(kinds)

    def training_step(self, batch: list, batch_idx: int) -> Tensor:
        images, targets = batch  # (N, C, H, W) from 0 to 1, and a dict for each image
        logits, shapes = self.net(images).split([self.kinds, 4], dim=1)
        rows = torch.cat([torch.full_like(target["labels"], row) for row, target in enumerate(targets)])
        boxes = ops.box_convert(torch.cat([target["boxes"] for target in targets]), "xyxy", "cxcywh") / STRIDE
        x, y = boxes[:, :2].long().minimum(boxes.new_tensor(logits.shape[:1:-1]).long() - 1).T
        centres = torch.zeros_like(logits)
        centres[rows, torch.cat([target["labels"] for target in targets]), y, x] = 1
        wanted = torch.cat([boxes[:, :2].frac(), boxes[:, 2:].clamp(min=0.25).log()], dim=1)
        loss = binary_cross_entropy_with_logits(logits, centres, reduction="sum", pos_weight=logits.new_tensor(4))
        return (loss + 2 * l1_loss(shapes[rows, :, y, x], wanted, reduction="sum")) / max(len(boxes), 1)

    def validation_step(self, batch: list, batch_idx: int) -> None:
        for maps, target in zip(self.net(batch[0]), batch[1], strict=True):
            logits, shapes = maps.split([self.kinds, 4])
            kinds, y, x = ((logits == max_pool2d(logits, 3, 1, 1)) & (logits > -3)).nonzero().T
            boxes = torch.stack([x + shapes[0, y, x], y + shapes[1, y, x], *shapes[2:, y, x].exp()], dim=1) * STRIDE
            overlaps = ops.box_iou(ops.box_convert(boxes, "cxcywh", "xyxy"), target["boxes"])
            fits = ((overlaps > 0.5) & (kinds[:, None] == target["labels"])).tolist()
            scores, taken = logits[kinds, y, x].tolist(), set()
            for score, kind, own in sorted(zip(scores, kinds.tolist(), fits, strict=True), reverse=True):
                free = [box for box, fit in enumerate(own) if fit and box not in taken]
                taken.update(free[:1])
                self.found.append((kind, score, bool(free)))
            self.wanted += torch.bincount(target["labels"], minlength=self.kinds).cpu()

    def on_validation_epoch_end(self) -> None:
        """Mean average precision at an IoU of 0.5."""
        precisions = []
        for kind in self.wanted.nonzero().flatten().tolist():
            scores = [score for own, score, _ in self.found if own == kind]
            right = [hit for own, _, hit in self.found if own == kind]
            recall = sum(right) / float(self.wanted[kind])
            precisions.append(average_precision_score(right, scores) * recall if recall else 0.0)
        self.log("map_50", sum(precisions) / len(precisions))
        self.found, self.wanted = [], torch.zeros(self.kinds)

    def configure_optimizers(self) -> dict:
        optimizer = torch.optim.AdamW(self.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, self.trainer.estimated_stepping_batches)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


data = Voc(Path(sys.argv[1]))
overrides = ["search.monitor=map_50", "search.mode=max", f"child.args.kinds={len(data.names)}"]
overrides += ["data.image_size=96", "child.epochs=20", "trainer.check_val_every_n_epoch=20"]
augsearch.search(data, model=Detector, overrides=overrides + sys.argv[2:])
