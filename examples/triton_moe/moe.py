"""A fused mixture-of-experts layer in Triton, with the six parameters that vLLM tunes."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor


def route(seed: int, M: int, E: int, top_k: int, slots: int, BLOCK_SIZE_M: int) -> dict[str, Any]:
    """Chooses each token's experts, and sorts the choices into blocks of one expert each."""
    scores = torch.randn(M, E, generator=torch.Generator().manual_seed(seed))
    gates, experts = scores.softmax(dim=1).topk(top_k)
    # A choice is numbered token * top_k + rank. The number past the last marks padding.
    choices = torch.full((slots,), M * top_k)
    block_experts = torch.full((slots // BLOCK_SIZE_M,), -1)
    block = 0
    for expert in experts.unique().tolist():
        own = (experts.flatten() == expert).nonzero().flatten()
        blocks = triton.cdiv(len(own), BLOCK_SIZE_M)
        choices[block * BLOCK_SIZE_M :][: len(own)] = own
        block_experts[block : block + blocks] = expert
        block += blocks
    routing = dict(gates=gates, experts=experts, choices=choices, block_experts=block_experts)
    return routing | {"active": len(experts.unique())}


@triton.jit(do_not_specialize=["choice_count", "row_blocks"])  # type: ignore[misc]
def expert_gemm(
    rows: tl.tensor,
    weights: tl.tensor,
    products: tl.tensor,
    gates: tl.tensor,
    choices: tl.tensor,
    block_experts: tl.tensor,
    choice_count: int,
    row_blocks: int,
    N: tl.constexpr,
    K: tl.constexpr,
    CHOICES_PER_ROW: tl.constexpr,
    IS_GATED: tl.constexpr,
    BLOCK_SIZE_M: tl.constexpr,
    BLOCK_SIZE_N: tl.constexpr,
    BLOCK_SIZE_K: tl.constexpr,
    GROUP_SIZE_M: tl.constexpr,
) -> None:
    # Programs go down a few row blocks before they move right, so weights are met again in L2.
    column_blocks = tl.cdiv(N, BLOCK_SIZE_N)
    row_block, column_block = tl.swizzle2d(
        tl.program_id(0) // column_blocks,
        tl.program_id(0) % column_blocks,
        row_blocks,
        column_blocks,
        GROUP_SIZE_M,
    )
    expert = tl.load(block_experts + row_block).to(tl.int64)
    if expert < 0:
        return
    choice = tl.load(choices + row_block * BLOCK_SIZE_M + tl.arange(0, BLOCK_SIZE_M)).to(tl.int64)
    is_real = choice < choice_count
    column = column_block * BLOCK_SIZE_N + tl.arange(0, BLOCK_SIZE_N)
    depth = tl.arange(0, BLOCK_SIZE_K)
    left = rows + (choice // CHOICES_PER_ROW)[:, None] * K + depth[None, :]
    right = weights + (expert * N + column % N)[None, :] * K + depth[:, None]

    sums = tl.zeros((BLOCK_SIZE_M, BLOCK_SIZE_N), tl.float32)
    for start in range(0, K, BLOCK_SIZE_K):
        is_inside = depth < K - start
        a = tl.load(left + start, mask=is_real[:, None] & is_inside[None, :], other=0)
        b = tl.load(right + start, mask=is_inside[:, None], other=0)
        sums = tl.dot(a, b, sums)
    if IS_GATED:
        sums *= tl.load(gates + choice, mask=is_real, other=0)[:, None]
    place = products + choice[:, None] * N + column[None, :]
    tl.store(place, sums, mask=is_real[:, None] & (column < N)[None, :])


def fused_moe(
    x: Tensor,
    w1: Tensor,
    w2: Tensor,
    gates: Tensor,
    choices: Tensor,
    block_experts: Tensor,
    **parameters: int,
) -> Tensor:
    tokens, top_k = gates.shape

    def multiply(rows: Tensor, weights: Tensor, choices_per_row: int, is_gated: bool) -> Tensor:
        _, n, k = weights.shape
        products = rows.new_empty(tokens * top_k, n)
        row_blocks = block_experts.numel()
        grid = (row_blocks * triton.cdiv(n, parameters["BLOCK_SIZE_N"]),)
        routing = (gates, choices, block_experts, tokens * top_k, row_blocks)
        expert_gemm[grid](
            rows, weights, products, *routing, n, k, choices_per_row, is_gated, **parameters
        )
        return products

    gate, up = multiply(x, w1, top_k, False).chunk(2, dim=1)
    hidden = torch.nn.functional.silu(gate) * up
    return multiply(hidden, w2, 1, True).view(tokens, top_k, -1).sum(dim=1)


def reference(x: Tensor, w1: Tensor, w2: Tensor, gates: Tensor, experts: Tensor) -> Tensor:
    y = torch.zeros_like(x, dtype=torch.float32)
    for expert in experts.unique().tolist():
        token, rank = torch.where(experts == expert)
        gate, up = (x[token].float() @ w1[expert].float().T).chunk(2, dim=1)
        hidden = (torch.nn.functional.silu(gate) * up).to(x.dtype).float()
        y[token] += gates[token, rank, None] * (hidden @ w2[expert].float().T)
    return y
