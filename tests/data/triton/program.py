"""A program with autotuned kernels. Its arguments are sizes; it checks its own outputs."""

import os
import sys

import torch
import triton
import triton.language as tl

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"
FACTOR = tl.constexpr(2)


def clear(arguments):
    arguments["cleared"].zero_()


def prune(configs, arguments, **_):
    if arguments["n"] == 64:
        return [configs[3], configs[0]]
    return [one for one in configs if one.kwargs["BLOCK"] <= arguments["n"]]


@triton.jit
def scaled(values):
    return FACTOR * values


# STEP=4 is fast because it drops most of the work, and STEP=0 crashes.
@triton.autotune(
    [
        triton.Config({"BLOCK": block, "STEP": step}, pre_hook=clear)
        for block, step in [(4, 1), (64, 1), (128, 1), (64, 4), (64, 0)]
    ],
    key=["n"],
    reset_to_zero=["total"],
    restore_value=["y"],
    prune_configs_by={"early_config_prune": prune},
)
@triton.heuristics({"IS_EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
@triton.jit
def update(
    x, y, total, cleared, step, n, BLOCK: tl.constexpr, STEP: tl.constexpr, IS_EVEN: tl.constexpr
):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if STEP == 0:
        tl.store(y + at + (1 << 44), 0)
    inside = (at < n) | IS_EVEN
    values = scaled(tl.load(x + at * step, mask=inside, other=0))
    tl.store(y + at * step, values + tl.load(y + at * step, mask=inside), mask=inside)
    tl.atomic_add(total, tl.sum(values * values))
    tl.atomic_add(cleared + at, values, mask=inside)


def run(n):
    both = torch.randn(n + 1, 2, device=DEVICE)
    x, y = both[1:, 0], both[1:, 1]
    wanted = y + 2 * x
    total, cleared = torch.zeros(1, device=DEVICE), torch.ones(n, device=DEVICE)

    def grid(meta):
        return (triton.cdiv(n, meta["BLOCK"] * max(meta["STEP"], 1)),)

    update[grid](x, y, total, cleared, x.stride(0), n)
    torch.testing.assert_close((y, cleared), (wanted, 2 * x))
    torch.testing.assert_close(total[0], (4 * x * x).sum(), rtol=1e-4, atol=0)
    print(f"n={n} ran with", update.best_config.kwargs)


for size in sys.argv[1:]:
    run(int(size))
sys.exit(int(os.environ.get("EXIT_CODE", 0)))
