"""Kernels that compile several times sooner than `jit`'s, since a user waits for these on a policy's first use.

Numba optimises each function and makes machine code of it, then does both again in each caller. Here that happens
once for a whole kernel. Lean kernels count no references, so they cannot make arrays: they use `pointers`.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, type_callable

from augsearch import jit
from augsearch.collector import collector_paused

_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}
# Numba's other passes serve closures, array expressions and reference counts.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


def _chooser(comparison: str) -> Any:
    @intrinsic
    def choose(typing: Any, first: Any, second: Any) -> Any:
        common = typing.unify_types(first, second)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            if isinstance(common, numba.types.Float):
                better = builder.fcmp_ordered(comparison, *values)
            else:
                better = (builder.icmp_signed if common.signed else builder.icmp_unsigned)(comparison, *values)
            return builder.select(better, *values)

        return common(common, common), emit

    return choose


# Numba would compile a function for each type that these get. Here `min` and `max` take two numbers, and give the
# second if either is NaN.
_BUILT_INS = {"int": np.int64, "min": _chooser("<"), "max": _chooser(">")}


def _with_built_ins(function: Callable[..., Any]) -> Callable[..., Any]:
    return types.FunctionType(function.__code__, function.__globals__ | _BUILT_INS)


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = True
        # Copies of a loop's body are slow to compile, and too long for the rows of a small image.
        options.loop_unrolling = options.loop_interleaving = False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _PartLibrary(_KernelLibrary):
    """Stays as it was written, until it is linked into a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        if self.state.library is None:  # a part brings its own
            self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
        passes = PassManager("lean")
        for needed in _PASSES:
            passes.add_pass(needed)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        with collector_paused():
            return super().compile_extra(function)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """As `jit.kernel`. It must come after the parts and constants that it uses."""
    return jit.kernel(_with_built_ins(function), pipeline_class=_Compiler, **_LEAN, **options)


def part(function: Callable[..., Any], **options: Any) -> Any:
    """Lets lean kernels call the function, which is inlined into them."""

    @functools.cache
    def compiled(*arguments: Any) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, {**jit.OPTIONS, **_LEAN, "nopython": True, **options})
        flags.no_compile = flags.no_cpython_wrapper = flags.forceinline = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _PartLibrary(target.codegen(), function.__name__)
        pipeline = _Compiler(typing, target, library, arguments, None, flags, {})
        return pipeline.compile_extra(_with_built_ins(function))

    @functools.wraps(function)
    def result_type(*arguments: Any) -> Any:
        return compiled(*map(numba.types.unliteral, arguments)).signature

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(emit)
    return function


def exact_part(function: Callable[..., Any]) -> Any:
    """A part whose floating-point steps stay as written."""
    return part(function, fastmath=False)


def address(function: Callable[..., Any], argument: Any) -> int:
    """Compiles a function that takes one argument of this type and returns nothing, for `call`."""
    result = _callee(function).get_compile_result(numba.types.void(argument))
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@functools.cache
def _callee(function: Callable[..., Any]) -> Any:
    return kernel(function, no_cpython_wrapper=True)


@intrinsic
def call(_: Any, address: Any, argument: Any) -> Any:
    """Calls the function at an `address`. Unlike a part, it need not be compiled before its caller."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        convention, void = context.call_conv, numba.types.void
        function = builder.inttoptr(values[0], convention.get_function_type(void, [argument]).as_pointer())
        status, _ = convention.call_function(builder, function, void, [argument], values[1:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)

    return numba.types.void(address, argument), emit
