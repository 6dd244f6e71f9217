"""Two machine operations that Numba has no name for.

Kernels in other files inline these, so after changing them clear Numba's cache.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), of.as_pointer())


def _define_eight_bytes(_context: Any, data: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(64))
        return builder.load(address, align=1)

    return types.uint64(data, types.int64), generate


def _define_prefetch(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, word = (
            _address(context, builder, signature, arguments, ir.IntType(8)),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every level of cache, as data.
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.int64), generate


# The eight bytes at any position of a byte array, as one number.
eight_bytes = intrinsic(_define_eight_bytes)
# Start to fetch an element of a flat array, without waiting for it.
prefetch = intrinsic(_define_prefetch)
