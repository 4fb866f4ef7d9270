"""Times PyTorch work as ksweep does: CUPTI's kernel records, after a read that clears L2."""

import statistics
from collections.abc import Callable

import torch
from torch.profiler import ProfilerActivity, profile


def kernel_time_us(work: Callable[[], object], samples: int = 25) -> float:
    """The median sum of its kernels' times. Gaps do not count, which favours the peer."""
    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    spare = torch.zeros(2 * l2_bytes // 4, device="cuda")
    marker = torch.zeros(1, device="cuda")
    for _ in range(3):
        work()
    with profile(activities=[ProfilerActivity.CUDA]) as recording:
        for _ in range(samples):
            spare.sum()
            marker.erfinv_()
            work()
            marker.erfinv_()
        torch.cuda.synchronize()
    records = [one for one in recording.events() if one.device_type.name == "CUDA"]
    sums = [0.0]
    for record in sorted(records, key=lambda one: one.time_range.start):
        if "erfinv" in record.name:
            sums.append(0.0)
        else:
            sums[-1] += record.time_range.elapsed_us()
    if len(sums) != 2 * samples + 1:
        raise RuntimeError("the profiler lost records")
    return round(statistics.median(sums[1::2]), 2)
