"""PyTorch's meta tensors, passing for CUDA ones. Its fake tensors take seconds to import."""

from typing import Any

import torch

CUDA = torch.device("cuda", 0)


def _on_meta(value: Any) -> Any:
    is_device = isinstance(value, (str, torch.device))
    return "meta" if is_device and str(value).partition(":")[0] == "cuda" else value


class MetaAsCuda(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name == "__get__":
            name = function.__self__.__name__
        if name in ("device", "is_cuda", "is_meta", "get_device") and args:
            if getattr(args[0], "is_meta", False):
                return {"device": CUDA, "is_cuda": True, "is_meta": False, "get_device": 0}[name]
        if function is torch.device:
            return function(*args, **kwargs or {})
        if name == "cuda":
            return args[0].to("meta")
        options = {key: _on_meta(value) for key, value in (kwargs or {}).items()}
        if isinstance(options.get("device"), int):
            options["device"] = "meta"
        return function(*(map(_on_meta, args) if name == "to" else args), **options)
