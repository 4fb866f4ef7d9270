"""The decode step in PyTorch, as a reference. The maths is in docs/gdn_decode.md."""

import torch
from torch import Tensor


def decode(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    a: Tensor,
    b: Tensor,
    a_log: Tensor,
    dt_bias: Tensor,
    state: Tensor,
    batch: int,
    heads: int,
    value_heads: int,
    size: int,
    scale: float,
    l2norm: int,
) -> dict[str, Tensor]:
    def per_value_head(x: Tensor) -> Tensor:
        x = x.double().view(batch, heads, size, 1)
        if l2norm:
            x = x / (x.square().sum(dim=2, keepdim=True) + 1e-6).sqrt()
        return x.repeat_interleave(value_heads // heads, dim=1)

    q, k = per_value_head(q) * scale, per_value_head(k)
    a, b = (gate.double().view(batch, value_heads) for gate in (a, b))
    alpha = (-a_log.double().exp() * torch.nn.functional.softplus(a + dt_bias)).exp()
    decayed = alpha[..., None, None] * state.view(batch, value_heads, size, size)
    delta = b.sigmoid()[..., None, None] * (v.view(batch, value_heads, size, 1) - decayed @ k)
    updated = decayed + delta * k.mT
    return {"state": updated, "o": updated @ q}
