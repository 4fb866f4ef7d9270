"""What FlashInfer's prefill takes besides our inputs."""

import torch
from torch import Tensor


def prepare(g: Tensor, batch: int, tokens: int) -> dict[str, Tensor]:
    return {"decay": g.exp(), "starts": tokens * torch.arange(batch + 1)}
