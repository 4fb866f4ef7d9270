"""Humming on the grouped GEMM's buffers. `packed` holds the weights in its own layout."""

import functools
from typing import Any

import torch
from humming.layer import HummingLayer
from torch import Tensor

WEIGHTS = {
    "fp4": dict(dtype="float4e2m1", group_size=32, scale_dtype="float8e8m0"),
    "fp8": dict(dtype="float8e4m3", group_size=128, group_size_n=128, scale_dtype="float32"),
}


def transformed(weights: str, E: int, N: int, K: int, *given: Tensor) -> Any:
    with torch.device("cuda"):
        layer = HummingLayer(
            shape_n=N,
            shape_k=K,
            num_experts=E,
            weight_config=dict(WEIGHTS[weights]),
            input_config=dict(dtype="float8e4m3", group_size=128),
            torch_dtype=torch.bfloat16,
        )
    for i, own in enumerate((layer.weight, layer.weight_scale)):
        own.data.view(torch.uint8).view(-1)[:] = given[i].view(torch.uint8) if given else 0
    layer.transform()
    return layer


layer_of_zeros = functools.lru_cache(1)(transformed)


def places_in(packed: Tensor, layer: Any) -> list[tuple[Tensor, Tensor]]:
    """Each of the layer's tensors, with the part of `packed` that stands for it."""
    places, first = [], 0
    for own in layer.parameters():
        places.append((own, packed[first : first + own.nbytes].view(own.dtype).view(own.shape)))
        first += -(-own.nbytes // 256) * 256
    return places


def prepare(B: Tensor, sfb: Tensor, packed: Tensor, weights: str, E: int, N: int, K: int) -> None:
    for own, place in places_in(packed, transformed(weights, E, N, K, B, sfb)):
        place.copy_(own)


def moe(
    A: Tensor,
    sfa: Tensor,
    packed: Tensor,
    masked_m: Tensor,
    D: Tensor,
    weights: str,
    tokens: int,
    topk: int,
    E: int,
    N: int,
    K: int,
) -> None:
    layer = layer_of_zeros(weights, E, N, K)
    for own, place in places_in(packed, layer):
        own.data = place
    layer(
        A.view(-1, K),
        D,
        input_scale=sfa.view(len(D), -1),
        expert_layout=masked_m,
        valid_shape_m=tokens * topk,
        compute_config={"gemm_type": "grouped_masked"},
    )
