"""Learned layers train in bfloat16 where that is fast. Geometry always needs float32."""

import torch


def fast_precision(network: torch.nn.Module) -> torch.autocast:
    device = next(network.parameters()).device.type
    if device == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device, torch.bfloat16, network.training and fast, cache_enabled=False)
