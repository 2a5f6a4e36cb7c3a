"""How this package calls numba. No arithmetic lives here: the agent and the checker share none.

numba reads a global once, and then keeps the code, in memory and on disk. So each kernel is copied together
with all that numba would compile into it, and the copy is named by its contents. A copy never changes, so
what numba keeps for it stays right. Only the kinds of value that `Frozen` lists can be described. Any other
is known by its identity, which means nothing to another process.
"""

import builtins
import cmath
import hashlib
import marshal
import math
import operator
import random
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, imputils
from numba.core.typing import templates
from numba.extending import is_jitted, register_jitable

# The attribute that marks a function as ours to compile. Its value is CALLEE or KERNEL.
ROLE, CALLEE, KERNEL = "_rposat_role", "callee", "kernel"
# One copy of each version of a callee. numba pickles a closure into its key, and finds them here by name.
COPIES = SimpleNamespace()

_LIBRARIES = (builtins, cmath, math, operator, random, numba, np, np.linalg, np.random)
_PLAIN = (NoneType, type(...), bool, int, float, complex, str, bytes, range)


class Frozen:
    """The copy of `function` for a call with these `arguments`.

    settings     whatever else decides the machine code
    digest       changes whenever the machine code could
    is_portable  whether the digest means the same in another process
    is_fixed     whether every function in it is fixed, as `is_fixed` defines
    jitted       the functions in it that the user gave to numba, each after those that it calls
    """

    def __init__(self, function: Any, arguments: tuple[Any, ...], settings: str) -> None:
        self.is_portable, self.is_fixed = True, True
        self.jitted: list[Any] = []
        self._settings = settings
        self._callees: dict[Any, tuple[Any, Any]] = {}
        self.function, facts = self._copy(function)
        self.digest = _digest(facts, self._argument(arguments))
        self.function.__qualname__ = f"{function.__name__}_{self.digest}"

    def _copy(self, function: Any) -> tuple[FunctionType, str]:
        """Copy a function, and digest it. This reads the objects, since their files may have been edited."""
        self.is_fixed &= is_fixed(function)
        code, names = function.__code__, sorted(set(names_in(function.__code__)))
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        keywords = function.__kwdefaults__ or {}
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        parts = (tuple(used.values()), cells, function.__defaults__, tuple(keywords.values()))
        (values, cells, defaults, keyword_values), facts = self._value(parts, names)
        scope = dict(zip(used, values, strict=True)) | {"__name__": __name__, "__builtins__": builtins}
        copy = FunctionType(code, scope, None, defaults, tuple(map(CellType, cells)))
        copy.__kwdefaults__ = dict(zip(keywords, keyword_values, strict=True))
        # Later versions of marshal write the same code differently from one process to the next.
        return copy, _digest(self._settings, marshal.dumps(code, 2), list(used), list(keywords), facts)

    def _value(self, value: Any, names: list[str]) -> tuple[Any, Any]:
        """Return what stands for `value` in the copy, and the facts that describe it.

        `names` are those that the code uses, and so may look up in a module.
        """
        kind = type(value)
        if kind in _PLAIN:
            return value, repr(value)
        if kind is slice:
            return value, ("slice", self._value((value.start, value.stop, value.step), names)[1])
        if kind is np.ndarray or (isinstance(value, np.generic) and kind.__module__ == "numpy"):
            array = value.copy("K")
            return array, (kind, array.dtype, array.shape, array.strides, _digest(array.tobytes()))
        if isinstance(value, np.dtype):
            return value, repr(value)
        if kind is tuple or _is_record(kind):
            pairs = [self._value(member, names) for member in value]
            members = tuple.__new__(kind, [member for member, _ in pairs])
            return members, (kind, getattr(kind, "_fields", None), [facts for _, facts in pairs])
        if _is_record(value):
            return value, (value, value._fields, self._value(value.__new__.__defaults__, names)[1])
        if isinstance(value, ModuleType):
            return (value, value.__name__) if value in _LIBRARIES else self._module(value, names)
        if is_jitted(value) or (kind is FunctionType and hasattr(value, ROLE)):
            return self._callee(value)
        name = str(getattr(value, "__name__", ""))
        home = next((library for library in _LIBRARIES if vars(library).get(name) is value), None)
        return value, (home.__name__, name) if home else self._identity(value)

    def _module(self, module: ModuleType, names: list[str]) -> tuple[ModuleType, Any]:
        copy, facts = ModuleType(module.__name__), {}
        for name in (name for name in names if hasattr(module, name)):
            others = [other for other in names if other != name]  # modules may import each other
            vars(copy)[name], facts[name] = self._value(getattr(module, name), others)
        return copy, facts

    def _callee(self, callee: Any) -> tuple[Any, Any]:
        if callee not in self._callees:
            self._callees[callee] = callee, "itself"  # what a recursive call finds
            if is_jitted(callee):
                self._callees[callee] = callee, (self._identity(callee), self._copy(callee.py_func)[1])
                self.jitted.append(callee)
            else:
                copy, digest = self._copy(callee.__wrapped__ if getattr(callee, ROLE) == KERNEL else callee)
                name = f"{copy.__name__}_{digest}"
                copy.__qualname__ = f"COPIES.{name}"
                if name not in vars(COPIES):
                    vars(COPIES).setdefault(name, register_jitable(**_OF_CALLEES)(copy))
                self._callees[callee] = getattr(COPIES, name), digest
        elif self._callees[callee][1] == "itself":
            self.is_portable = False
        return self._callees[callee]

    def _argument(self, argument: Any) -> Any:
        """Describe what numba's own key leaves out: compiled code finds a record's fields by their places."""
        kind = type(argument)
        if kind is tuple or (_is_record(kind) and _is_importable(kind)):
            return kind, getattr(kind, "_fields", None), [self._argument(member) for member in argument]
        if kind in _PLAIN or kind.__module__.partition(".")[0] == "numpy":
            return None
        if isinstance(argument, tuple):
            return self._identity(kind), [self._argument(member) for member in argument]
        return self._callee(argument)[1] if is_jitted(argument) else self._identity(kind)

    def _identity(self, value: Any) -> int:
        self.is_portable = False
        return id(value)


def is_fixed(function: Any) -> bool:
    """Whether the function's top-level package declares `__fixed_kernels__ = True`.

    That is a promise that its compiled functions read no global that changes while a program runs, and call
    nothing that another library teaches numba. Their machine code can then be reused with fewer checks.
    """
    package = sys.modules.get(str(getattr(function, "__module__", "")).partition(".")[0])
    return getattr(package, "__fixed_kernels__", False) is True


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def _is_importable(kind: type) -> bool:
    """Whether pickle stores the class by its name. Otherwise numba never recognises it again."""
    module = sys.modules.get(kind.__module__)
    return kind.__module__ != "__main__" and getattr(module, kind.__qualname__, None) is kind


def names_in(code: CodeType) -> Iterator[str]:
    """Yield the names that the code looks up, in nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def _digest(*facts: Any) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so reference counting is off: it would cost more than their arithmetic.
# No fastmath: it lets the compiler assume that nothing is NaN, and NaN is a violation.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OF_CALLEES = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
_OF_KERNELS = _OPTIONS | {"nogil": True}
# Every other setting of numba is taken to change the machine code.
_HARMLESS = re.compile("CACHE_DIR|DEBUG_CACHE|THREAD|CUDA|GDB")

_by_digest: dict[str, "_Compiled"] = {}


def inlined(function: Function) -> Function:
    """Mark a small function for kernels to call. Called from Python, it stays plain Python."""
    setattr(function, ROLE, CALLEE)
    return register_jitable(**_OF_CALLEES)(function)


def kernel(function: Function) -> Function:
    """Mark an entry point into compiled code. It reads its globals and numba's settings at its first call.

    It is cached on disk if a cache folder is writable, and if a later process can tell that nothing changed.
    """
    by_types: dict[tuple[type, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        types = tuple(map(type, given))
        if types not in by_types:
            by_types[types] = function if numba.config.DISABLE_JIT else _compiled(function, given)
        return by_types[types](*arguments, **keywords)

    setattr(call, ROLE, KERNEL)
    return cast(Function, call)


def aligned_empty(*shape: int) -> np.ndarray:
    """Return an empty float64 array that begins on a cache line, so that no vector straddles two lines."""
    room = np.empty(math.prod(shape) + 7)
    return np.ndarray(shape, np.float64, room, -room.ctypes.data % 64)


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


def _compiled(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    settings = _settings()
    frozen = Frozen(function, arguments, settings)
    if frozen.digest not in _by_digest:
        for callee in frozen.jitted:
            callee.recompile()  # numba may hold it from before an edit, in memory or on disk
        _by_digest.setdefault(frozen.digest, _Compiled(frozen, settings))
    return _by_digest[frozen.digest].call


class _Compiled:
    """A kernel in numba's hands, with a checksum of its cache files.

    numba runs whatever bytes it finds in them, so files that do not match the checksum are removed first.
    """

    def __init__(self, frozen: Frozen, settings: str) -> None:
        self._frozen, self._settings, self._signatures = frozen, settings, 0
        self._dispatcher = numba.njit(**_OF_KERNELS)(frozen.function)
        if frozen.is_portable and (frozen.is_fixed or not _is_numba_extended()):
            with suppress(RuntimeError, OSError):  # no cache folder is writable
                cached = numba.njit(cache=True, **_OF_KERNELS)(frozen.function)
                self._seal = Path(cached.stats.cache_path, f"{frozen.digest}.sha256")
                if not (self._seal.exists() and self._seal.read_bytes() == self._checksum()):
                    for file in self._files():
                        file.unlink(missing_ok=True)
                self._dispatcher = cached

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self._dispatcher(*arguments, **keywords)
        finally:
            # Listing `signatures` would take longer than a small kernel does.
            if self._signatures != len(self._dispatcher.overloads):
                self._signatures, stats = len(self._dispatcher.overloads), self._dispatcher.stats
                if stats.cache_path and stats.cache_misses and self._settings == _settings():
                    with suppress(OSError):  # the next process will compile it again
                        self._seal.write_bytes(self._checksum())

    def _files(self) -> list[Path]:
        return sorted(self._seal.parent.glob(f"*_{self._frozen.digest}-*.nb[ic]"))

    def _checksum(self) -> bytes:
        return hashlib.sha256(b"".join(file.read_bytes() for file in self._files())).hexdigest().encode()


def _settings() -> str:
    """Describe all that decides the machine code, besides the function and the processor."""
    numba.config.reload_config()  # as numba does before it compiles
    flags = [
        flag for flag in vars(numba.config).items() if flag[0].isupper() and not _HARMLESS.search(flag[0])
    ]
    versions = (sys.version, numba.__version__, np.__version__)
    return repr((_OF_CALLEES, _OF_KERNELS, versions, sorted(flags)))


def _is_numba_extended() -> bool:
    """Whether someone has taught numba a function or a method, whose code no caller's globals lead to.

    numba documents no way to ask, so this reads its registries. Fixed kernels need not ask.
    """
    typing, lowering = templates.builtin_registry, imputils.builtin_registry
    parts = [entry[0] for entry in (*lowering.functions, *lowering.getattrs, *lowering.casts)]
    for template in (*typing.functions, *typing.attributes):
        parts += [getattr(template, name) for name in vars(template) if name != "key"]
    homes = {part.__globals__.get("__name__", "") for part in parts if isinstance(part, FunctionType)}
    return any(not home.startswith("numba.") for home in homes)
