"""The three decorators that compiled code is written with.

`kernel` is called from Python, releases the GIL and is cached on disk. `step` and `inline` are called
from compiled code only. They are kept as unoptimised IR, so LLVM works once per kernel rather than
once per level of calls.

Compiled code cannot allocate, so it carries no reference counting. It cannot count from the end of
an array with a negative index, so indexing costs no test of the sign.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
from numba import njit, types
from numba.core import codegen, compiler, compiler_machinery, typed_passes
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from soop._runtime.cache import attach_cache

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Any] = []


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Retypes integer indices as unsigned, which makes Numba leave out its wrap-around step."""

    _name = "soop_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for site, call in list(state.calltypes.items()):
            is_indexing = getattr(site, "op", type(site).__name__) in ("getitem", "SetItem")
            if is_indexing and call is not None and isinstance(call.args[0], types.Array):
                array, index, *value = call.args
                del state.calltypes[site]
                state.calltypes[site] = signature(call.return_type, array, _unsigned(index), *value)
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.Integer):
        return types.uintp
    if isinstance(index, types.BaseTuple) and all(isinstance(part, types.Integer) for part in index):
        return types.UniTuple(types.uintp, len(index))
    return index


class _StepLibrary(codegen.JITCodeLibrary):
    """Holds IR to be linked into kernels, and never becomes machine code itself."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        # Private functions lose their unused arguments, which makes passing a whole workspace cheap.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _StepCompiler(compiler.CompilerBase):
    library_class: Any = _StepLibrary

    def define_pipelines(self) -> list[Any]:
        library = self.library_class(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        library.enable_object_caching()
        self.state.library = library
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, typed_passes.NopythonRewrites)
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_StepCompiler):
    library_class = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        logging.getLogger("soop").info("Compiling for this computer, which can take half a minute. Later runs skip it.")
        return super().define_pipelines()


def kernel(function: Function) -> Function:
    """Compile `function` on its first call from Python, or load it from the disk cache."""
    dispatcher = njit(
        function,
        nogil=True,
        error_model="numpy",
        _nrt=False,
        no_cfunc_wrapper=True,
        pipeline_class=_KernelCompiler,
    )
    attach_cache(dispatcher)
    KERNELS.append(dispatcher)
    return cast(Function, dispatcher)


def _register(function: Function, always_inline: bool) -> Function:
    compiled: dict[tuple[Any, ...], Any] = {}

    def compile_for(arguments: tuple[Any, ...]) -> Any:
        if arguments not in compiled:
            flags = compiler.Flags()
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            flags.nrt, flags.error_model, flags.forceinline = False, "numpy", always_inline
            contexts = cpu_target.typing_context, cpu_target.target_context
            compiled[arguments] = compiler.compile_extra(
                *contexts, function, arguments, None, flags, {}, pipeline_class=_StepCompiler
            )
        return compiled[arguments]

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            # One version serves every constant; LLVM specialises it after inlining.
            return compile_for(tuple(types.unliteral(argument) for argument in arguments)).signature

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
        result = compile_for(call_signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, call_signature, values)

    return function


def step(function: Function) -> Function:
    """Make `function` callable from compiled code, with positional arguments."""
    return _register(function, always_inline=False)


def inline(function: Function) -> Function:
    """A `step` that is always merged into its caller."""
    return _register(function, always_inline=True)
