"""SAM 2.1, which outlines what some points lie on, and follows it through a video."""

import sys
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch.nn.functional import interpolate
from torchvision.transforms.functional import normalize

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.errors import ModelError, SurgattError
from surgatt_ros.networks.resnet import IMAGENET_DEVIATION, IMAGENET_MEAN, to_network_input
from surgatt_ros.training.attention.masks import Mask
from surgatt_ros.training.loop import mixed_precision

_SIDES = {"cpu": 512, "cuda": 1024}  # It was trained at 1024, which is too slow without a GPU.
_MARKS_REMEMBERED = 3  # The nearest ones. Each costs as much time as a recent frame.


class Sam:
    """A `Segmenter`. It keeps only recent frames, so its memory does not grow with the video."""

    def __init__(self, weights: str, device: str) -> None:
        self._model = _load(weights, _SIDES[device]).to(device).eval()
        self._device = torch.device(device)
        self._sessions: dict[str, Any] = {}

    def outline(self, name: str, index: int, image: Pixels, points: Any) -> Mask:
        """See `Segmenter.outline`."""
        session = self._session(name)
        places = torch.tensor(points, dtype=torch.float32)[None, None] * self._model.image_size
        labels = torch.ones(places.shape[:3], dtype=torch.int32)
        prompt = {"point_coords": places, "point_labels": labels}
        session.add_point_inputs(session.obj_id_to_idx(0), index, prompt)
        session.obj_with_new_inputs = [0]
        return self._run(session, index, image, backwards=False)

    def follow(self, name: str, index: int, image: Pixels, backwards: bool) -> Mask:
        """See `Segmenter.follow`."""
        session = self._sessions[name]
        mask = self._run(session, index, image, backwards)
        recent = session.output_dict_per_obj[0]["non_cond_frame_outputs"]
        reach = self._model.config.max_object_pointers_in_encoder
        for old in [other for other in recent if abs(other - index) > reach]:
            del recent[old]
        return mask

    def _session(self, name: str) -> Any:
        """One each, as their first marks may differ. They share a frame's features."""
        from transformers import Sam2VideoInferenceSession

        if name not in self._sessions:
            session = Sam2VideoInferenceSession(
                inference_device=self._device,
                inference_state_device=self._device,
                dtype=torch.float32,
            )
            session.cache = next(iter(self._sessions.values()), session).cache
            self._sessions[name] = session
        return self._sessions[name]

    def _run(self, session: Any, index: int, image: Pixels, backwards: bool) -> Mask:
        square = resize(image, (self._model.image_size,) * 2)
        rgb = to_network_input(torch.from_numpy(square[None]))[0]
        frame = normalize(rgb, IMAGENET_MEAN, IMAGENET_DEVIATION)
        with mixed_precision(self._device):
            logits = self._model(session, index, frame, reverse=backwards).pred_masks
        session.processed_frames.clear()
        mask: Mask = (
            interpolate(logits.float(), image.shape[:2], mode="bilinear")[0, 0].gt(0).cpu().numpy()
        )
        return mask


def _load(weights: str, side: int) -> Any:
    try:
        from transformers import Sam2VideoConfig, Sam2VideoModel
        from transformers.utils import logging
    except ImportError as error:
        raise SurgattError(
            "Labelling needs the optional extra `label`. "
            f"Run: {sys.executable} -m pip install 'transformers>=5'"
        ) from error
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    remedy = (
        "Connect to huggingface.co, or give --weights a folder with the config.json and "
        "model.safetensors of facebook/sam2.1-hiera-tiny."
    )
    if Path(weights).exists() and not Path(weights, "config.json").is_file():
        raise ModelError(f"{weights} is not a folder with a config.json. {remedy}")
    try:
        config: Any = Sam2VideoConfig.from_pretrained(weights)
        if config.model_type != "sam2_video":
            raise ValueError(config.model_type)
        config.image_size = config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
        config.max_cond_frame_num = _MARKS_REMEMBERED
        model, report = Sam2VideoModel.from_pretrained(
            weights, config=config, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise ModelError(
            f"SAM's weights `{weights}` cannot be read ({type(error).__name__}). {remedy}"
        ) from error
    if report["missing_keys"]:
        raise ModelError(f"`{weights}` does not hold SAM 2's weights for video. {remedy}")
    return model
