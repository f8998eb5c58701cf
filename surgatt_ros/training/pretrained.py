"""ImageNet weights for the backbones."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from scipy.linalg import qr
from torch import Tensor
from torchvision.models.resnet import BasicBlock

from surgatt_ros.errors import ModelError
from surgatt_ros.networks.mobilenet import MobileNet
from surgatt_ros.networks.resnet import ResNet18, to_network_input
from surgatt_ros.training.loop import Samples


def load_imagenet(backbone: MobileNet | ResNet18, source: str, samples: Samples) -> None:
    """Fill `backbone` from `source`: `imagenet`, which downloads its weights, or a file."""
    full = ResNet18().eval() if isinstance(backbone, ResNet18) else backbone
    weights = _read(source, backbone.hub_model)
    try:
        full.load_state_dict({name: weights[name] for name in full.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise ModelError(
            f"{source} does not hold the weights of huggingface.co/{backbone.hub_model}."
        ) from error
    if isinstance(full, ResNet18) and isinstance(backbone, ResNet18):
        _narrow(full, backbone, samples)


def _narrow(full: ResNet18, backbone: ResNet18, samples: Samples) -> None:
    """A narrow block keeps the inner channels that best explain the others on some samples, and
    folds a least-squares fit of the rest into its second convolution.
    """
    if all(
        w.conv1.out_channels == n.conv1.out_channels
        for w, n in zip(full.blocks(), backbone.blocks(), strict=True)
    ):
        backbone.load_state_dict(full.state_dict())
        return
    backbone.conv1.load_state_dict(full.conv1.state_dict())
    backbone.bn1.load_state_dict(full.bn1.state_dict())
    with torch.no_grad():
        images = np.stack([samples[index]["image"] for index in range(min(96, samples.epoch_size))])
        features = full.stem(to_network_input(torch.from_numpy(images)))
        for wide, narrow in zip(full.blocks(), backbone.blocks(), strict=True):
            _narrow_block(wide, narrow, features)
            features = wide(features)


def _read(source: str, hub_model: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(hub_model, "model.safetensors") if source == "imagenet" else source
        return load_file(Path(path))
    except (OSError, SafetensorError) as error:
        raise ModelError(
            f"The pretrained weights `{source}` cannot be read ({type(error).__name__}). Give "
            f"--pretrained the model.safetensors of huggingface.co/{hub_model}, or `none`."
        ) from error


def _narrow_block(wide: BasicBlock, narrow: BasicBlock, features: Tensor) -> None:
    inner = wide.bn1(wide.conv1(features)).relu().transpose(0, 1).flatten(1).double()
    mean = inner.mean(1)
    covariance = inner.cov() + 1e-6 * torch.eye(len(inner))
    gain = wide.conv2.weight * (wide.bn2.weight / wide.bn2.running_var.sqrt()).view(-1, 1, 1, 1)
    effect = torch.linalg.cholesky(covariance).T * gain.square().sum((0, 2, 3)).sqrt()
    pivots = qr(effect.numpy(), mode="r", pivoting=True)[1]
    kept = torch.from_numpy(pivots[: narrow.conv1.out_channels]).long()
    mixing = torch.linalg.solve(covariance[kept][:, kept], covariance[kept]).T
    offset = (mean - mixing @ mean[kept]).float()

    state = wide.state_dict()
    for name, value in state.items():
        if name.startswith(("conv1.", "bn1.")) and value.ndim:
            state[name] = value[kept]
    state["conv2.weight"] = torch.einsum("oihw,ik->okhw", wide.conv2.weight, mixing.float())
    state["bn2.running_mean"] = wide.bn2.running_mean - wide.conv2.weight.sum((2, 3)) @ offset
    narrow.load_state_dict(state)
