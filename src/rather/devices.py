"""What the hardware can do."""

from functools import cache

import torch

from rather.errors import RatherError


def check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise RatherError(f"PyTorch cannot use the device {name} here ({cause}). Use --device cpu.") from error


@cache
def has_bfloat16(device: str) -> bool:
    if device.startswith("cuda"):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
