"""Does early what Triton would do while `tune` waits. If it fails here, Triton does it later."""

import contextlib
import threading
from typing import Any


def import_triton() -> None:
    """Each process hashes Triton's own library before it looks in the cache."""
    with contextlib.suppress(Exception):
        from triton.runtime.cache import triton_key

        triton_key()


def build_launchers_while_compiling() -> None:
    """A kernel's launcher is C, and depends only on its signature."""
    from triton.compiler import ASTSource

    usual = ASTSource.__init__

    def build(source: Any) -> None:
        # Without the compiled kernel's facts it raises, but only once the launcher is in the cache.
        with contextlib.suppress(Exception):
            from triton.backends.nvidia.driver import CudaLauncher

            CudaLauncher(source, None)

    def init(source: Any, *args: Any, **kwargs: Any) -> None:
        usual(source, *args, **kwargs)
        threading.Thread(target=build, args=(source,)).start()

    ASTSource.__init__ = init
