"""Machine operations on masks that have a bit for each of 64 bytes.

Kernels in other files inline these, so after changing them clear Numba's cache.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WINDOW = 64


def _define_bytes_between(_context: Any, data: Any, position: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, lane = ir.IntType(8), ir.IntType(32)
        vector = ir.VectorType(byte, WINDOW)

        def repeated(value: Any) -> Any:
            one = builder.insert_element(vector(None), builder.trunc(value, byte), lane(0))
            return builder.shuffle_vector(one, one, ir.VectorType(lane, WINDOW)(None))

        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        above = builder.sub(builder.load(address, align=1), repeated(arguments[2]))
        width = repeated(builder.sub(arguments[3], arguments[2]))
        return builder.bitcast(builder.icmp_unsigned("<=", above, width), ir.IntType(WINDOW))

    return types.int64(data, types.int64, types.int64, types.int64), generate


def _define_lowest_bit(_context: Any, mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _define_count_bits(_context: Any, mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


# Which of the 64 bytes from a position are from `low` to `high`. The first is the lowest bit.
bytes_between = intrinsic(_define_bytes_between)
# The index of the lowest bit that is set, or 64.
lowest_bit = intrinsic(_define_lowest_bit)
count_bits = intrinsic(_define_count_bits)
