"""numba's compiler, less the work whose result we would never use.

numba optimises each function on its own and makes machine code of it, even one that is only ever inlined
into another. That is a quarter of the wait on a first run. It has no setting for this, so we override
private methods of its code library. If a release renames them, compiling is only slower.
"""

import gc
from typing import Any, ClassVar

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Kernel(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module include these."""
        module.data_layout = self._codegen._data_layout


class _Callee(JITCodeLibrary):
    """It keeps the passes over single functions, without which the agent is a tenth slower."""

    def _optimize_final_module(self) -> None:
        """The kernel is optimised with this function in it."""

    def _finalize_final_module(self) -> None:
        """Keep a copy for kernels to link in, and have LLVM make no machine code of the original."""
        if hasattr(self, "_get_module_for_linking"):
            self._finalized = True
            self._get_module_for_linking()
            for function in self.get_defined_functions():
                function.linkage = "available_externally"
        super()._finalize_final_module()


class KernelCompiler(Compiler):
    library: ClassVar[type] = _Kernel

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects and frees few, so looking for garbage among them is wasted."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class CalleeCompiler(KernelCompiler):
    library = _Callee
