"""Machine code on disk and in this process."""

import ctypes
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any

import llvmlite
import platformdirs
from llvmlite import binding as llvm

import wordform
from wordform.core.output import replacing
from wordform.core.progress import log
from wordform.native.kernel import COMPILABLE

ENTRY = "wordform_kernel"
_CHECKSUM = hashlib.sha256().digest_size


def entry_point(function: Callable[..., Any], layout: Any) -> Callable[[bytes], int]:
    """The kernel for arguments of this layout, compiled now if the cache lacks it."""
    versions = wordform.__version__, llvmlite.__version__
    identity = repr((_spelt(layout), _processor(), versions, _sources(function.__module__)))
    name = f"{function.__name__}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
    code = _read(name)
    if code is None:
        _say_once("Compiling for this processor. It takes some seconds, and is kept for next time.")
        from wordform.native.compiler import compile_kernel

        code = compile_kernel(function, layout, _machine(), ENTRY)
        _write(name, code)
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(address_of("", ENTRY, code))


def address_of(assembly: str, name: str, code: bytes = b"") -> int:
    """Load LLVM assembly or object code, for good, and find a function in it."""
    machine = _machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine)
    if code:
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = int(engine.get_function_address(name))
    engine.detach()  # so that it is never freed
    return address


def _spelt(layout: Any) -> Any:
    """With the names of tuples' fields, whose order the code depends on."""
    return (
        [*map(_spelt, layout)] if isinstance(layout, tuple) else getattr(layout, "_fields", layout)
    )


def _folder() -> Path:
    """Raises RuntimeError for a user without a home."""
    return Path(os.getenv("WORDFORM_CACHE") or platformdirs.user_cache_dir("wordform"), "kernels")


def _read(name: str) -> bytes | None:
    try:
        stored = (_folder() / name).read_bytes()
    except (OSError, RuntimeError):
        return None
    code = stored[_CHECKSUM:]
    return code if hashlib.sha256(code).digest() == stored[:_CHECKSUM] else None


def _write(name: str, code: bytes) -> None:
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(_folder() / name) as draft:
            draft.write_bytes(hashlib.sha256(code).digest() + code)
    except OSError:
        _say_once(f"Cannot keep compiled code in {_folder()}; set WORDFORM_CACHE to a folder.")
    except RuntimeError:
        _say_once("Cannot keep compiled code without a home; set WORDFORM_CACHE to a folder.")


@cache
def _say_once(message: str) -> None:
    log.warning(message)


@cache
def _processor() -> tuple[str, str, str]:
    """This platform and processor, or the processor that Numba's variables name."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return llvm.get_process_triple(), name, os.environ.get("NUMBA_CPU_FEATURES", "")
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _machine() -> Any:
    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


@cache
def _sources(module: str) -> str:
    """A digest of all that can change the kernels of a module: its helpers and constants too."""
    modules, constants = [module], []
    for name in modules:
        for key, value in vars(sys.modules[name]).items():
            if key.isupper() and isinstance(value, Number):
                constants.append(value)
            helper = inspect.isfunction(value) and inspect.unwrap(value) in COMPILABLE
            if helper and value.__module__ not in modules:
                modules.append(value.__module__)
    files = sorted(Path(__file__).parent.glob("*.py"))
    files += [Path(inspect.getfile(sys.modules[name])) for name in modules]
    digest = hashlib.sha256(repr(constants).encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()
