"""The one training loop: seeded, resumable, and distributed when started by torchrun."""

import itertools
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from surgatt_ros.data.files.outputs import replacing
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.drawing.plots import training_curves
from surgatt_ros.errors import ModelError, SettingError
from surgatt_ros.networks.devices import choose_device
from surgatt_ros.training.muon import Muon
from surgatt_ros.training.schedule import Schedule

CHECKPOINT = "checkpoint.pt"
_GRADIENT_CLIP = 5.0  # The greatest norm, so that one odd batch cannot undo a run.
_MUON_WIDTH = 32  # In channels. A narrower pointwise kernel gives a network's outputs.
_CURVE_POINTS = 200  # Over a whole run.

Batch = dict[str, Tensor]


class Samples(Dataset[dict[str, Any]], ABC):
    """An endless stream. Sample n depends on the seed and n alone, so a resumed run repeats."""

    def __init__(self, epoch_size: int, seed: int) -> None:
        self.epoch_size, self.seed = epoch_size, seed

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """One sample's named arrays, which must depend on `rng` alone."""

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.draw(np.random.default_rng((self.seed, index)))


@dataclass
class Progress:
    """How far a run is. Its checkpoint holds this."""

    steps: int = 0
    samples: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)


def rank_and_world() -> tuple[int, int]:
    """This process's number among those that torchrun started, and how many there are."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


def is_leader() -> bool:
    """Whether this is the one process of a run that writes files."""
    return rank_and_world()[0] == 0


def is_resuming(out: Path) -> bool:
    """Whether `fit` will go on from a checkpoint in `out`."""
    return (out / CHECKPOINT).exists()


@contextmanager
def process_group(device_name: str) -> Iterator[torch.device]:
    """Join torchrun's other processes, if there are any, and yield this one's device.

    Accelerate would do this too, but it fixes the device and the precision for a process's life,
    and refuses a second run with others.
    """
    device = torch.device(choose_device(device_name))
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    if "WORLD_SIZE" in os.environ:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


def fit(
    task: nn.Module, samples: Samples, schedule: Schedule, device: torch.device, out: Path
) -> dict[str, Any]:
    """Train `task`, which maps a batch to named losses, and return a record for the manifest.

    It goes on from a checkpoint in `out`, and leaves the weights' moving average in `task`.
    """
    if not (schedule.epochs or schedule.minutes):
        raise SettingError("Give --epochs or --minutes.")
    rank, world = rank_and_world()
    task.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = AveragedModel(task, avg_fn=_follow, use_buffers=True)
    optimisers = _optimisers(task, schedule)
    parts: list[Any] = [task, average.module, *optimisers]
    progress = _restore(out / CHECKPOINT, parts)
    average.n_averaged.fill_(progress.steps)
    model = task
    if distributed.is_initialized():
        model = nn.parallel.DistributedDataParallel(task)
    indices = itertools.count(progress.samples + rank, world)
    loader = DataLoader(samples, schedule.batch_size, sampler=indices, num_workers=schedule.workers)

    bar_format = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    bar = tqdm(
        total=1.0, desc="Training", bar_format=bar_format, disable=None if rank == 0 else True
    )
    started = time.monotonic() - progress.seconds
    saved_s, recent = progress.seconds, []
    for batch in loader:
        done = _agree(schedule.progress(progress.samples / samples.epoch_size, progress.seconds))
        if done >= 1:
            break
        torch.manual_seed(hash((schedule.seed, progress.steps, rank)) % 2**32)
        batch = {name: value.to(device) for name, value in batch.items()}
        recent.append(_step(model, batch, optimisers, schedule.rate(done), device))
        progress.steps += 1
        progress.samples += schedule.batch_size * world
        progress.seconds = time.monotonic() - started
        average.update_parameters(task)
        if done * _CURVE_POINTS >= len(progress.curve):
            means = {name: float(np.mean([step[name] for step in recent])) for name in recent[0]}
            progress.curve.append({"epoch": progress.samples / samples.epoch_size, **means})
            bar.set_postfix(progress.curve[-1], refresh=False)
            recent = []
        bar.update(done - bar.n)
        if rank == 0 and progress.seconds - saved_s >= schedule.checkpoint_every_s:
            _save(out, parts, progress)
            saved_s = progress.seconds
    bar.update(1 - bar.n)
    bar.close()
    if rank == 0:
        _save(out, parts, progress)
    task.load_state_dict(average.module.state_dict())
    task.eval()
    keep = ("batch_size", "learning_rate", "weight_decay", "optimiser", "seed")
    return {
        **{name: getattr(schedule, name) for name in keep},
        "samples": progress.samples,
        "epochs": round(progress.samples / samples.epoch_size, 2),
        "processes": world,
    }


def _optimisers(task: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    trained = [weight for weight in task.parameters() if weight.requires_grad]
    use_muon = schedule.optimiser == "muon"
    kernels = [w for w in trained if use_muon and _is_mixing_kernel(w)]
    rest = [w for w in trained if all(w is not kernel for kernel in kernels)]
    groups = [
        {"params": [w for w in rest if w.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [w for w in rest if w.ndim <= 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, schedule.learning_rate)
    return (
        [adam, Muon(kernels, schedule.learning_rate, schedule.weight_decay)] if kernels else [adam]
    )


def _is_mixing_kernel(weight: Tensor) -> bool:
    """Muon suits a hidden layer that mixes channels, which a depthwise kernel does not."""
    return weight.ndim == 4 and (min(weight.shape[1:]) > 1 or min(weight.shape[:2]) >= _MUON_WIDTH)


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context in which networks run in bfloat16, if the device has that natively."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def _step(
    model: nn.Module,
    batch: Batch,
    optimisers: list[torch.optim.Optimizer],
    rate: float,
    device: torch.device,
) -> dict[str, float]:
    with mixed_precision(device):
        losses = model(batch)
    total = torch.stack(list(losses.values())).sum()
    if not total.isfinite():
        raise ModelError("The loss is no longer finite. Start again with a lower --learning-rate.")
    model.zero_grad()
    total.backward()
    nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_CLIP)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
    return {name: loss.item() for name, loss in losses.items()}


def _agree(done: float) -> float:
    """The leader's progress: clocks differ, and every process must stop at the same step."""
    shared = [done]
    if distributed.is_initialized():
        distributed.broadcast_object_list(shared)
    return shared[0]


def _follow(old: Tensor, new: Tensor, steps: Tensor | int) -> Tensor:
    """The average spans the last tenth of the steps, and at most 200."""
    weight = torch.as_tensor(10 / (steps + 10)).clamp(min=0.005)
    return old.lerp(new, weight) if old.is_floating_point() else new


def save_tensors(path: Path, state: object) -> None:
    """As `torch.save`, but a full disk is an OSError, and leaves the earlier file."""
    with replacing(path) as partial, partial.open("wb") as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # It goes on to end its archive, and that fails too.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def _save(out: Path, parts: list[Any], progress: Progress) -> None:
    state = {"parts": [part.state_dict() for part in parts], "progress": asdict(progress)}
    save_tensors(out / CHECKPOINT, state)
    if progress.curve:
        with table_writer(out / "curves.csv", list(progress.curve[0])) as write:
            for point in progress.curve:
                write(round(value, 5) for value in point.values())
        with replacing(out / "curves.png") as partial:
            training_curves(progress.curve).savefig(partial)


def _restore(path: Path, parts: list[Any]) -> Progress:
    if not path.exists():
        return Progress()
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        return Progress(**state["progress"])
    except Exception as error:  # torch.load raises a different type for each kind of damage.
        raise ModelError(
            f"{path} is damaged, or belongs to a run with other options. Delete it to start again."
        ) from error
