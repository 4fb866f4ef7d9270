"""Runs Kernel Tuner's strategies in its simulation mode: the peer of replay_search.py."""

import contextlib
import io
import json
import random
import tempfile
import warnings
from pathlib import Path

import kernel_tuner
import numpy as np
from common import Json
from constraint import FunctionConstraint

# All that take one objective and a budget, but for two whose runs take minutes each (skopt) or
# that need a further tuner (pyatf_strategies).
STRATEGIES = [
    "random_sample",
    "genetic_algorithm",
    "dual_annealing",
    "simulated_annealing",
    "pso",
    "diff_evo",
    "greedy_ils",
    "greedy_mls",
    "hybrid_vndx",
    "adaptive_tabu_greywolf",
    "mls",
    "ordered_greedy_mls",
    "firefly_algorithm",
    "basinhopping",
    "minimize",
    "bayes_opt",
]


def best_times(recorded: Json, strategy: str, budget: int, seeds: int) -> list[float]:
    """The least time in ms that each seed's run has found."""
    names = recorded["tune_params_keys"]
    cache = recorded["cache"]
    # Kernel Tuner reads the file anew for each run, and the raw samples are most of it.
    slim = {key: {**entry, "times": entry.get("times", [])[:1]} for key, entry in cache.items()}
    found = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cache.json"
        path.write_text(json.dumps({**recorded, "cache": slim}))
        for seed in range(seeds):
            random.seed(seed)
            np.random.seed(seed)
            with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
                warnings.simplefilter("ignore")
                results, _ = kernel_tuner.tune_kernel(
                    recorded["kernel_name"],
                    f"__global__ void {recorded['kernel_name']}() {{}}",
                    recorded["problem_size"],
                    [],
                    {name: recorded["tune_params"][name] for name in names},
                    restrictions=[
                        FunctionConstraint(lambda *one: ",".join(map(str, one)) in cache)
                    ],
                    cache=str(path),
                    simulation_mode=True,
                    strategy=strategy,
                    strategy_options={"max_fevals": budget},
                    lang="CUDA",
                    quiet=True,
                )
            keys = (",".join(str(one[name]) for name in names) for one in results)
            tried = list(dict.fromkeys(key for key in keys if key in cache))[:budget]
            times = (cache[key]["time"] for key in tried)
            found.append(min(time for time in times if isinstance(time, float)))
    return found
