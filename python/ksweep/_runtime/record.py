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
from .failures import summary
from .trials import CRASHED, RAISED, Trials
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
    def __init__(self, folder: Path, hook_folder: str, limit_seconds: float) -> None:
        self._run = Path(hook_folder).name  # The same in all processes of one command.
        self.trials = Trials(hook_folder, limit_seconds)
        self._calls = folder / "ksweep_calls"
        self._kernels: dict[Any, Path] = {}
        self._crashed: set[tuple[Any, str]] = set()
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
            return call.first_working(self._configs_for(call))[1]
        else:
            config, result, folder = self._first_call(call, key[:-1] not in self._keys)
            self._keys.add(key[:-1])
            self._shapes[key] = config, folder
        if (folder := self._shapes[key][1]) is not None:
            with open(folder / "count", "ab") as count:
                count.write(b".")
        return result

    def _configs_for(self, call: Invocation) -> list[Any]:
        configs = call.allowed_configs()
        return sorted(configs, key=lambda one: (call.tuner, name_of(one)) in self._crashed)

    def _first_call(self, call: Invocation, is_new_key: bool) -> tuple[Any, Any, Path | None]:
        configs = self._configs_for(call)
        if is_new_key:
            call.reset(configs[0])
        with contextlib.ExitStack() as stack:
            try:
                folder = self._folder_for(call)
                spans = None if folder.exists() else Spans(call.named)
                draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
                stack.callback(shutil.rmtree, draft, ignore_errors=True)
                if spans is None:
                    reference = json.loads((folder / "call.json").read_text())["configs"][0]
                else:
                    _save_inputs(call, configs, spans, draft)
                    reference = self._first_to_pass_a_trial(call, configs, draft)
            except Exception as error:
                _warn(call, error)
                return *call.first_working(configs), None
            config, result = call.first_working(
                sorted(configs, key=lambda one: name_of(one) != reference)
            )
            try:
                if spans is not None:
                    _complete(call, [config, *configs], spans, draft, folder)
            except Exception as error:
                _warn(call, error)
                return config, result, None
        return config, result, folder

    def _first_to_pass_a_trial(self, call: Invocation, configs: list[Any], draft: Path) -> str:
        """If none does, the program meets a fault itself, as it would without ksweep."""
        device = f"cuda:{sys.modules['torch'].cuda.current_device()}" if call.is_on_gpu() else "cpu"
        for name in map(name_of, configs):
            outcome = self.trials.outcome(draft, name, device)
            if outcome == CRASHED:
                self._crashed.add((call.tuner, name))
            elif outcome != RAISED:
                return name
        return name_of(self._configs_for(call)[0])

    def _folder_for(self, call: Invocation) -> Path:
        if call.tuner not in self._kernels:
            self._kernels[call.tuner] = self._save_kernel(call)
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


def _save_inputs(call: Invocation, configs: list[Any], spans: Spans, draft: Path) -> None:
    contents.save(spans.by_name, draft)
    launches = {name_of(config): spans.as_views(_launch_of(call, config)) for config in configs}
    (draft / "launches.pickle").write_bytes(closures.dumps(launches))


def _complete(
    call: Invocation, configs: list[Any], spans: Spans, draft: Path, folder: Path
) -> None:
    """The first config is the reference."""
    facts = {
        "axes": call.axes(),
        SIZE_AXIS: call.size_class(),
        "configs": list(dict.fromkeys(map(name_of, configs))),
        "buffers": contents.describe(spans.by_name, draft),
    }
    (draft / "call.json").write_text(json.dumps(facts, indent=2))
    try:
        draft.rename(folder)
    except OSError:
        # Another process has saved this shape meanwhile.
        if not folder.exists():
            raise
