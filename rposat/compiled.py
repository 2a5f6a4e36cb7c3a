"""How this package calls numba. No arithmetic lives here: the agent and the checker share none."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import cache, wraps
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload, register_jitable

from rposat.compiler import CalleeCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so reference counting is off: it would cost more than their arithmetic.
# No fastmath: it lets the compiler assume that nothing is NaN, and NaN is a violation.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OF_CALLEES = _OPTIONS | {"pipeline_class": CalleeCompiler, "no_cpython_wrapper": True}
_OF_KERNELS = _OPTIONS | {"pipeline_class": KernelCompiler, "nogil": True}


def inlined(function: Function) -> Function:
    """A small function for kernels to call. Called from Python, it stays plain Python."""
    return register_jitable(forceinline=True, **_OF_CALLEES)(function)


def kernel(function: Function) -> Function:
    """An entry point into compiled code, cached on disk wherever a cache folder is writable.

    numba notices edits to the kernel's own file only. It names cache files after the function, so the name
    gets a digest of all that is compiled in. That is known at the first call, which brings the records.
    """
    by_types: dict[tuple[type, ...], Any] = {}
    named = cache(lambda digest: _compiled(cast(FunctionType, function), digest))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        types = tuple(map(type, given))
        if types not in by_types:
            facts = [_OF_KERNELS, *_code_facts(function, set()), *_records_in(given)]
            by_types[types] = named(hashlib.sha256(repr(facts).encode()).hexdigest()[:16])
        return by_types[types](*arguments, **keywords)

    overload(call, jit_options=_OF_CALLEES, strict=False)(lambda *_: function)  # so that a kernel may call it
    return cast(Function, call)


@contextmanager
def on_compiling(react: Callable[[str], None]) -> Iterator[None]:
    """Inside the block, `react` gets the name of each kernel just before numba compiles it."""

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            dispatcher = started.data["dispatcher"]
            if dispatcher.targetoptions.get("nogil"):  # and so is no callee
                react(dispatcher.py_func.__name__)

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _compiled(function: FunctionType, digest: str) -> Any:
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__qualname__}_{digest}"
    try:
        return numba.njit(cache=True, **_OF_KERNELS)(copy)
    except RuntimeError:  # numba found no writable cache folder
        return numba.njit(**_OF_KERNELS)(copy)


def _code_facts(value: Any, seen: set[int], names: tuple[str, ...] = ()) -> Iterator[object]:
    """What numba would freeze of `value`: a function's bytecode, and all that it names, to any depth.

    It reads the objects and not their files, which may have been edited since they were imported.
    `names` are those that the code uses, and so may look up in a module.
    """
    value = getattr(value, "py_func", None) or getattr(value, "__wrapped__", value)
    if isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        codes = list(_nested(value.__code__))
        yield [(code.co_code, code.co_names, code.co_varnames) for code in codes]
        names = tuple(name for code in codes for name in code.co_names)
        inside = [constant for code in codes for constant in code.co_consts]
        inside += [cell.cell_contents for cell in value.__closure__ or ()]
        for member in (*inside, value.__defaults__, *map(value.__globals__.get, names)):
            yield from _code_facts(member, seen, names)
    elif isinstance(value, ModuleType | type) and id(value) not in seen:
        yield value.__name__, getattr(value, "_fields", None)
        if getattr(value, "__module__", value.__name__).partition(".")[0] not in ("numpy", "numba"):
            seen.add(id(value))  # only while inside it: other code may look up other names there
            for member in map(vars(value).get, names):
                yield from _code_facts(member, seen, names)
            seen.remove(id(value))
    elif isinstance(value, tuple | frozenset):
        yield getattr(value, "_fields", None)
        for member in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _code_facts(member, seen, names)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | Enum):
        yield value
    else:
        yield getattr(value, "__name__", None)  # a function of a library, such as math.sqrt


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _records_in(arguments: tuple[Any, ...]) -> Iterator[object]:
    """Compiled code finds a record's fields by their places, so their order is part of it."""
    for argument in arguments:
        if isinstance(argument, tuple):
            yield type(argument).__module__, type(argument).__qualname__, getattr(argument, "_fields", None)
            yield from _records_in(argument)
