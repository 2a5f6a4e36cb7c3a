"""Copy a user's function with its state, so that the checker can call the copy and leave no trace.

The copy has its own closure, globals and helper functions. Whatever could act on the world outside, such as
`print`, a file, a logger or an unknown library, is replaced by an object that does nothing.
"""

import builtins
import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any, Self

from rposat.compiled import names_in

# These libraries only compute, apart from their functions in _ACTING.
_COMPUTING = {
    *("rposat", "numpy", "scipy", "numba", "sympy", "mpmath", "math", "statistics", "fractions", "builtins"),
    *("collections", "copy", "copyreg", "dataclasses", "functools", "itertools", "operator", "types"),
}
_ACTING = {"print", "open", "input", "breakpoint", "save", "savez", "savez_compressed", "savetxt"}


def isolated(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a copy of `function` as it is now. Calling either one does not affect the other."""
    return _Copier(_package_of(function)).copy(function)


class _Inert:
    """Accepts any call, and is no number. So a result that depends on it raises an error."""

    def __call__(self, *_: object, **__: object) -> Self:
        return self

    __getattr__ = __enter__ = __truediv__ = __call__  # a path is joined with /

    def __exit__(self, *_: object) -> None:
        pass


class _CopiedModule(ModuleType):
    """A module whose members are copied when they are first read."""

    def __init__(self, module: ModuleType, copy: Callable[[Any], Any]) -> None:
        super().__init__(module.__name__)
        vars(self)["__getattr__"] = lambda name: vars(self).setdefault(name, copy(getattr(module, name)))


class _Copier:
    """Makes a deep copy that includes functions, classes and modules. `package` is the user's own."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._copies: dict[int, tuple[Any, Any]] = {}  # the original is kept, so that its id is not reused
        self._builtins = vars(builtins) | dict.fromkeys(_ACTING & {*vars(builtins)}, _Inert())
        self._builtins["__import__"] = self._import

    def copy(self, value: Any) -> Any:
        if id(value) not in self._copies:
            try:
                self._keep(value, self._special(value) or self._by_pickle(value))
            except Exception:  # pickle may raise anything
                self._keep(value, _Inert())
        return self._copies[id(value)][1]

    def _keep(self, value: Any, copy: Any) -> Any:
        return self._copies.setdefault(id(value), (value, copy))[1]

    def _import(self, *arguments: Any) -> Any:
        module = __import__(*arguments)
        # NumPy's compiled code imports through its caller's builtins, and needs the module itself.
        return module if _package_of(module) in _COMPUTING else self.copy(module)

    def _special(self, value: Any) -> Any:
        """Return the copy of a value that pickle would share or should not copy, and None for any other."""
        package = _package_of(value)
        is_library = package in _COMPUTING
        if isinstance(value, _Inert) or not (is_library or self._is_users(package)):
            return _Inert()
        if is_library and callable(value) and getattr(value, "__name__", "") in _ACTING:
            return _Inert()
        if isinstance(value, ModuleType):
            return _CopiedModule(value, self.copy)
        if isinstance(value, FunctionType) and (not is_library or package == "rposat"):
            return self._function(value, own_globals=not is_library)
        if isinstance(value, staticmethod | classmethod):
            return type(value)(self.copy(value.__func__))
        if isinstance(value, type):
            return value if is_library else self._subclass(value)
        is_code = isinstance(value, FunctionType | property) or _package_of(type(value)) == "numba"
        return value if is_code else None

    def _is_users(self, package: str) -> bool:
        is_installed = "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))
        return package == self._package or not (is_installed or package in sys.stdlib_module_names)

    def _by_pickle(self, value: Any) -> Any:
        """Copy data. Unlike `deepcopy`, pickle can hand over each function that it finds inside."""
        file, parts = io.BytesIO(), []

        def set_aside(_: object, part: Any) -> int | None:
            known = self._copies.get(id(part))
            if (copy := known[1] if known else self._special(part)) is None:
                return None
            parts.append(copy)
            return len(parts) - 1

        type("Writer", (pickle.Pickler,), {"persistent_id": set_aside})(file).dump(value)
        file.seek(0)
        return type("Reader", (pickle.Unpickler,), {"persistent_load": lambda _, i: parts[i]})(file).load()

    def _function(self, old: FunctionType, *, own_globals: bool) -> FunctionType:
        names = old.__globals__
        if own_globals:
            names = self._keep(names, {"__builtins__": self._builtins, "__name__": names.get("__name__")})
        cells = dict(zip(old.__code__.co_freevars, old.__closure__ or (), strict=True))
        # super() must still skip the original class.
        closure = [
            cell if name == "__class__" else self._keep(cell, CellType()) for name, cell in cells.items()
        ]
        new = self._keep(old, FunctionType(old.__code__, names, closure=tuple(closure)))
        new.__defaults__, new.__kwdefaults__ = self.copy(old.__defaults__), self.copy(old.__kwdefaults__)
        vars(new).update(self.copy(vars(old)))
        for cell, new_cell in zip(cells.values(), closure, strict=True):
            with suppress(ValueError):  # the cell is empty
                new_cell.cell_contents = (
                    cell.cell_contents if new_cell is cell else self.copy(cell.cell_contents)
                )
        for name in {*names_in(old.__code__)} & (old.__globals__.keys() - names.keys()):
            names[name] = self.copy(old.__globals__[name])
        return new

    def _subclass(self, old: type) -> type:
        """Return a subclass that has its own copy of each method and class attribute."""
        new = self._keep(old, type(old.__name__, (old,), {"__module__": old.__module__}))
        for base in reversed(old.__mro__):
            for name, member in vars(base).items() if _package_of(base) not in _COMPUTING else ():
                if name == "__call__" or not name.startswith("__"):
                    setattr(new, name, self.copy(member))
        return new


def _package_of(value: Any) -> str:
    """Return the top-level package that a module, function or class comes from, or an object's class."""
    if isinstance(value, ModuleType):
        name: object = value.__name__
    elif isinstance(value, FunctionType):  # a wrapper's __module__ is that of the function it wraps
        name = value.__globals__.get("__name__")
    else:
        name = getattr(value, "__module__", None) if callable(value) else None
    return (name if isinstance(name, str) else type(value).__module__).partition(".")[0].strip("_")
