"""DeepGEMM on our families' buffers. Its own layouts are prepared outside the timed span."""

from typing import Any

import deep_gemm
import torch
from torch import Tensor

SIZE = 128


def prepare_moe(sfa: Tensor, E: int, k_blocks: int) -> dict[str, Tensor]:
    return {"sfa_by_block": sfa.view(E, -1, k_blocks).transpose(1, 2).flatten()}


def moe(
    A: Tensor,
    sfa_by_block: Tensor,
    B: Tensor,
    sfb: Tensor,
    masked_m: Tensor,
    D: Tensor,
    tokens: int,
    topk: int,
    E: int,
    N: int,
    K: int,
    k_blocks: int,
) -> None:
    deep_gemm.fp8_m_grouped_gemm_nt_masked(
        (A.view(E, -1, K), sfa_by_block.view(E, k_blocks, -1).transpose(1, 2)),
        (B.view(E, N, K), sfb.view(E, -1, k_blocks)),
        D.view(E, -1, N),
        masked_m,
        -(-tokens * topk // E),
    )


def key_codes(k: Tensor, keys: int) -> Tensor:
    return k.view(keys, -1)[:, :SIZE].flatten().view(torch.float8_e4m3fn)


def key_scales(k: Tensor, keys: int) -> Tensor:
    return k.view(keys, -1)[:, SIZE:].flatten().view(torch.float32)


def indexer(
    q: Tensor, codes: Tensor, scales: Tensor, w: Tensor, starts: Tensor, ends: Tensor, heads: int
) -> Any:
    keys = (codes.view(-1, SIZE), scales)
    return deep_gemm.fp8_mqa_logits(q.view(-1, heads, SIZE), keys, w.view(-1, heads), starts, ends)
