"""Stops Triton as soon as a kernel's shared memory is known to be too much.

Such kernels are the slowest to compile, and nearly all of that time comes after this point.
"""

import tempfile
from typing import Any

RECORD = "ksweep_shared_bytes"


class TooMuchSharedMemory(Exception):
    def __init__(self, needed: int, most: int) -> None:
        super().__init__(f"{needed} bytes of shared memory in a block, and the most is {most}")


def _needed_by(module: Any, backend: Any, options: Any, capability: int) -> int:
    """Runs the first passes of `make_llir`, on a copy."""
    from triton._C.libtriton import ir, nvidia, passes
    from triton.backends.nvidia.compiler import get_ptx_version_from_options

    with tempfile.NamedTemporaryFile("w", suffix=".ttgir") as file:
        print(module, file=file, flush=True)
        copy = ir.parse_mlir_module(file.name, module.context)
    manager = ir.pass_manager(module.context)
    passes.ttgpuir.add_combine_tensor_select_and_if(manager)
    passes.ttgpuir.add_allocate_warp_groups(manager)
    passes.convert.add_scf_to_cf(manager)
    passes.gluon.add_inliner(manager)
    version = get_ptx_version_from_options(options, backend.target.arch)
    nvidia.passes.ttgpuir.add_allocate_shared_memory_nv(manager, capability, version)
    manager.run(copy, "ksweep")
    return int(copy.get_int_attr("ttg.shared"))


def stop_early_past(most_bytes: int) -> None:
    import triton
    from triton.backends.nvidia.compiler import CUDABackend
    from triton.compiler import compiler

    # Other releases order their passes differently. They are judged once compiled.
    if not triton.__version__.startswith("3.6."):
        return
    make_llir, cache_for = CUDABackend.make_llir, compiler.get_cache_manager

    def checked_llir(backend: Any, module: Any, metadata: Any, options: Any, arch: int) -> Any:
        needed = _needed_by(module, backend, options, arch)
        if needed > most_bytes:
            cache_for(metadata["hash"]).put(str(needed), RECORD, binary=False)
            raise TooMuchSharedMemory(needed, most_bytes)
        return make_llir(backend, module, metadata, options, arch)

    def checked_cache(key: str) -> Any:
        cache = cache_for(key)
        if (record := cache.get_file(RECORD)) is not None:
            with open(record) as file:
                if (needed := int(file.read())) > most_bytes:
                    raise TooMuchSharedMemory(needed, most_bytes)
        return cache

    CUDABackend.make_llir, compiler.get_cache_manager = checked_llir, checked_cache
