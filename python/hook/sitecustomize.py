"""`ksweep tune` and `ksweep apply` put this on the path of every Python process of a command.

It waits for Triton's autotuner to be imported. Any release of Python 3 may run it.
"""

import importlib.machinery
import importlib.util
import os
import sys
import typing

HERE = os.path.dirname(os.path.abspath(__file__))


def run_from(name: str, folders: "list[str]") -> None:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if spec is not None and spec.loader is not None:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


class AutotunerWatcher:
    def find_spec(self, name: str, path: "typing.Any", target: object = None) -> "typing.Any":
        if name != "triton.runtime.autotuner":
            return None
        spec: typing.Any = importlib.machinery.PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_hook(module: "typing.Any") -> None:
            execute(module)
            if "_runtime" not in sys.modules:
                run_from("_runtime", [os.path.join(HERE, "runtime.zip")])
            importlib.import_module("_runtime.hook").install(module.Autotuner, HERE)

        spec.loader.exec_module = execute_and_hook
        return spec


sys.meta_path.insert(0, AutotunerWatcher())
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
# The one that this file stands in front of.
run_from("sitecustomize", sys.path)
