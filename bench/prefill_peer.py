#!/usr/bin/env python3
"""Times the prefill's winner beside flash-linear-attention's chunked kernel (pip install fla-core).

Both multiply in bf16 and sum in float. The peer also reads and writes bf16, half of our bytes.
"""

from functools import partial

import torch
from common import ROOT, Json, ksweep, parser, save
from fla import __version__ as fla_version
from fla.ops.gated_delta_rule import chunk_gated_delta_rule
from torch_timer import kernel_time_us

HEADS, VALUE_HEADS, SIZE = 16, 32, 128
TOKENS = (512, 2048, 4096)


def random_inputs(tokens: int) -> dict[str, torch.Tensor]:
    normal = partial(torch.randn, device="cuda")
    uniform = partial(torch.rand, 1, tokens, VALUE_HEADS, device="cuda")
    return {
        "q": torch.nn.functional.normalize(normal(1, tokens, HEADS, SIZE), dim=-1),
        "k": torch.nn.functional.normalize(normal(1, tokens, HEADS, SIZE), dim=-1),
        "v": normal(1, tokens, VALUE_HEADS, SIZE),
        "g": -0.1 * uniform(),
        "beta": uniform(),
        "initial_state": normal(1, VALUE_HEADS, SIZE, SIZE),
    }


def scan(inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    """The definition, in double. The peer's state is indexed by key, then value."""
    q, k, v, g, beta, state = (tensor[0].double() for tensor in inputs.values())
    q, k = (one.repeat_interleave(VALUE_HEADS // HEADS, dim=1) for one in (q, k))
    outputs = []
    for t in range(len(v)):
        state = state * g[t].exp()[:, None, None]
        news = beta[t][:, None] * (v[t] - (k[t][:, :, None] * state).sum(1))
        state = state + k[t][:, :, None] * news[:, None, :]
        outputs.append((q[t][:, :, None] * state).sum(1) / SIZE**0.5)
    return torch.stack(outputs)


def peer(tokens: int) -> Json:
    inputs = random_inputs(tokens)
    narrowed = inputs | {name: inputs[name].bfloat16() for name in ("q", "k", "v", "beta")}
    call = partial(chunk_gated_delta_rule, **narrowed, output_final_state=True)
    with torch.no_grad():
        expected = scan(inputs)
        nmse = (call()[0][0] - expected).square().sum() / expected.square().sum()
        return {"fla_us": kernel_time_us(call), "fla_nmse": float(f"{nmse:.2g}")}


def main() -> None:
    options = parser(__doc__, "results/h100/prefill_peer.json").parse_args()
    shapes = ["tokens=" + ",".join(map(str, TOKENS)), "batch=1", "data=weak_decay"]
    flags = [word for shape in shapes for word in ("--shape", shape)]
    sweep = ROOT / "sweeps/gdn_prefill.json"
    ours = ksweep(options.ksweep, "run", sweep, "--counters", "none", *flags)
    rows = []
    for shape in ours["shapes"]:
        tokens, winner = shape["shape"]["tokens"], shape["winner"]
        row = {"tokens": tokens, "winner": winner["implementation"], "ours_us": winner["time_us"]}
        row |= peer(tokens)
        rows.append(row | {"ours_over_fla": round(row["ours_us"] / row["fla_us"], 3)})
    versions = {"fla": fla_version, "torch": torch.__version__}
    save(options.output, {"environment": ours["environment"], "versions": versions, "rows": rows})


if __name__ == "__main__":
    main()
