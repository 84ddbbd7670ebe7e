"""A frozen image encoder from the Hugging Face hub, or from a folder."""

import inspect
import math
from collections.abc import Iterable
from itertools import islice

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import adaptive_avg_pool2d

from rather.errors import RatherError, import_extra

SIDE = 112  # pixels, to which a frame is squeezed. That is a quarter of the usual work
GRID = 3  # its features are pooled in so many rows and columns, since where a thing is matters as much as what it is
BATCH = 16


class PretrainedEncoder:
    """A vision transformer or a convolutional net. No code or pickle comes with it."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        transformers = import_extra("transformers", "recordings")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            )
            scaling = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
            self._mean, self._spread = (255 * torch.tensor(scaling[f"image_{each}"]) for each in ("mean", "std"))
        except Exception as error:  # the hub's clients and the file formats have many kinds
            cause = str(error).partition("\n")[0][:300]
            raise RatherError(f"Cannot load the image encoder {name}: {cause}") from error
        self._model, self._device = getattr(model, "vision_model", model).to(device).eval(), device
        resizes = "interpolate_pos_encoding" in inspect.signature(self._model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resizes else {}

    @torch.inference_mode()
    def __call__(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        """From RGB pictures to [pictures, features]."""
        small = (np.asarray(Image.fromarray(each).resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for each in frames)
        parts = []
        while batch := list(islice(small, BATCH)):
            pixels = ((torch.from_numpy(np.stack(batch)) - self._mean) / self._spread).permute(0, 3, 1, 2)
            hidden = self._model(pixel_values=pixels.to(self._device), **self._options).last_hidden_state
            if hidden.ndim == 3:  # patches, after any class token
                side = math.isqrt(hidden.shape[1])
                hidden = hidden[:, -side * side :].mT.unflatten(2, (side, side))
            parts.append(adaptive_avg_pool2d(hidden.cpu(), GRID).flatten(1).numpy())
        return np.concatenate(parts)
