"""Runs each autotuned kernel with its first working config, and saves one call of each shape.

DIR/ksweep_calls/KERNEL.DIGEST/ holds kernel.json, kernel.pickle and a folder for each shape. That
has call.json, launches.pickle, BUFFER.bin as it was before the launch, and `count`: a byte a call.
"""

import contextlib
import hashlib
import inspect
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from . import closures, contents
from .autotuned import SIZE_AXIS, Invocation, identity_of, jitted_in, name_of, say, source_digest
from .crashes import Crashes
from .failures import summary
from .views import Spans

MOST_SHAPES = 64


def shapes_in(kernel_folder: Path) -> list[Path]:
    return sorted(file.parent for file in kernel_folder.glob("[0-9a-f]*/call.json"))


def _publish(file: Path, data: bytes) -> None:
    """Several processes may write the same file at once."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(file)


def _launch_of(call: Invocation, config: Any) -> tuple[Any, ...]:
    """What the config makes of the call, once heuristics and the grid are worked out."""
    kernel = jitted_in(call.tuner)
    kernel.run = lambda *args, **kwargs: (args, kwargs)
    try:
        args, kwargs = call.tuner.fn.run(*call.args, **call.kwargs, **config.all_kwargs())
    finally:
        del kernel.run
    if callable(kwargs["grid"]):
        signature = inspect.signature(kernel.fn)
        own = {name: value for name, value in kwargs.items() if name in signature.parameters}
        bound = signature.bind(*args, **own)
        bound.apply_defaults()
        kwargs["grid"] = kwargs["grid"](dict(bound.arguments))
    return config.pre_hook, args, kwargs


class Recorder:
    def __init__(self, folder: Path, run: str) -> None:
        """`run` is the same in all processes of one command."""
        self._run = run
        self._calls = folder / "ksweep_calls"
        self._kernels: dict[Any, Path] = {}
        self._crashes: dict[Any, Crashes] = {}
        self._keys: set[tuple[Any, ...]] = set()
        self._shapes: dict[tuple[Any, ...], tuple[Any, Path | None]] = {}

    def takes(self, tuner: Any) -> bool:
        return True

    def run(self, tuner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = Invocation(tuner, args, kwargs)
        key = (tuner, *call.key(), call.size_class())
        if key in self._shapes:
            result = call.launch(self._shapes[key][0])
        elif kwargs.get("warmup") or _is_captured(call):
            configs, crashes = call.allowed_configs(), self._crashes.get(tuner)
            return call.first_working(crashes.last_in(configs) if crashes else configs)[1]
        else:
            config, result, folder = self._first_call(call, key[:-1] not in self._keys)
            self._keys.add(key[:-1])
            self._shapes[key] = config, folder
        if (folder := self._shapes[key][1]) is not None:
            with open(folder / "count", "ab") as count:
                count.write(b".")
        return result

    def _first_call(self, call: Invocation, is_new_key: bool) -> tuple[Any, Any, Path | None]:
        configs = call.allowed_configs()
        if is_new_key:
            call.reset(configs[0])
        with contextlib.ExitStack() as stack:
            try:
                folder = self._folder_for(call)
                spans = None if folder.exists() else Spans(call.named)
                draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
                stack.callback(shutil.rmtree, draft, ignore_errors=True)
                for span in spans.all if spans else []:
                    contents.save(span, draft / f"{span.name}.bin")
            except Exception as error:
                _warn(call, error)
                return *self._first_working(call, configs), None
            config, result = self._first_working(call, configs)
            try:
                if spans is not None:
                    _complete(call, [config, *configs], spans, draft, folder)
            except Exception as error:
                _warn(call, error)
                return config, result, None
        return config, result, folder

    def _first_working(self, call: Invocation, configs: list[Any]) -> tuple[Any, Any]:
        crashes = self._crashes.get(call.tuner)
        return crashes.first_working(call, configs) if crashes else call.first_working(configs)

    def _folder_for(self, call: Invocation) -> Path:
        if call.tuner not in self._kernels:
            self._kernels[call.tuner] = self._save_kernel(call)
            self._crashes[call.tuner] = Crashes(self._kernels[call.tuner], self._run)
        folder = self._kernels[call.tuner]
        shape = folder / _short_digest(call.axes() | {SIZE_AXIS: call.size_class()})
        if not shape.exists() and len(shapes_in(folder)) >= MOST_SHAPES:
            raise OverflowError(f"only its first {MOST_SHAPES} shapes are kept")
        return shape

    def _save_kernel(self, call: Invocation) -> Path:
        identity = identity_of(call.tuner)
        kernel = jitted_in(call.tuner)
        folder = self._calls / f"{identity['name']}.{_short_digest(identity)}"
        folder.mkdir(parents=True, exist_ok=True)
        # Its text is read again from its file, which may have moved or gained lines.
        facts = identity | {
            "file": os.path.abspath(kernel.fn.__code__.co_filename),
            "source_digest": source_digest(kernel),
            "path": [os.path.abspath(entry) for entry in sys.path],
            "run": self._run,
            "target": "cuda" if call.is_on_gpu() else "host",
            "gpu": _current_gpu() if call.is_on_gpu() else None,
        }
        _publish(folder / "kernel.pickle", closures.dumps(kernel))
        _publish(folder / "kernel.json", json.dumps(facts, indent=2).encode())
        return folder


def _current_gpu() -> dict[str, int]:
    driver = sys.modules["triton"].runtime.driver.active
    facts = driver.utils.get_device_properties(driver.get_current_device())
    return {
        "arch": driver.get_current_target().arch,
        "sm_count": facts["multiprocessor_count"],
        "most_shared_bytes": facts["max_shared_mem"],
    }


def _short_digest(facts: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]


def _is_captured(call: Invocation) -> bool:
    return call.is_on_gpu() and sys.modules["torch"].cuda.is_current_stream_capturing()


_warned: set[str] = set()


def _warn(call: Invocation, error: Exception) -> None:
    text = f"warning: a call of {call.tuner.base_fn.__name__} is not tuned: {summary(error)}"
    if text not in _warned:
        _warned.add(text)
        say(text)


def _complete(
    call: Invocation, configs: list[Any], spans: Spans, draft: Path, folder: Path
) -> None:
    """The first config is the reference."""
    launches = {}
    for config in configs:
        if name_of(config) not in launches:
            launches[name_of(config)] = spans.as_views(_launch_of(call, config))
    (draft / "launches.pickle").write_bytes(closures.dumps(launches))
    facts = {
        "axes": call.axes(),
        SIZE_AXIS: call.size_class(),
        "configs": list(launches),
        "buffers": {
            one.name: contents.describe(one, draft / f"{one.name}.bin") for one in spans.all
        },
    }
    (draft / "call.json").write_text(json.dumps(facts, indent=2))
    try:
        draft.rename(folder)
    except OSError:
        # Another process has saved this shape meanwhile.
        if not folder.exists():
            raise
