"""A product of 16-bit integer matrices, compiled by LLVM for this processor.

NumPy has no fast integer product. Numba vectorises one at half the width, and takes ten times as long to start.
"""

import ctypes
import platform
from functools import cache

import numpy as np

from earmark.core.arrays import Array

_ROWS = 4
"""Rows that are multiplied together, so that each weight is loaded once for all of them."""


class Kernel:
    """`columns` outputs of each of `_ROWS` rows are summed at once, which must fit the processor's registers."""

    def __init__(self, processor: str, features: str, columns: int) -> None:
        from llvmlite import binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(processor, features)
        self._columns = columns
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_source(columns)), machine)
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 3)
        self._multiply = signature(self._engine.get_function_address("multiply"))

    def pack(self, weights: Array) -> Array:
        """Weights (outputs, inputs) in the order of reading: by block of outputs, pair of inputs, output and input."""
        shorts = padded(weights, self._columns, 2, np.int16)
        pairs = shorts.view(np.int32).reshape(-1, self._columns, shorts.shape[1] // 2).transpose(0, 2, 1)
        # Loads that straddle two cache lines are slower.
        room = np.empty(pairs.size + 16, np.int32)
        packed = room[-room.ctypes.data % 64 // 4 :][: pairs.size].reshape(pairs.shape)
        packed[:] = pairs
        return packed

    def multiply(self, rows: Array, packed: Array) -> Array:
        """`rows @ weights.T` as float32, with columns of zeros up to a whole block."""
        blocks, pairs, columns = packed.shape
        shorts = padded(rows, _ROWS, 2, np.int16)
        if shorts.shape[1] != 2 * pairs or columns != self._columns:
            raise ValueError("the rows do not fit the weights")
        products = np.empty((len(shorts), blocks * columns), np.float32)
        if products.size and pairs:
            addresses = (array.ctypes.data for array in (shorts, packed, products))
            self._multiply(*addresses, len(shorts), pairs, blocks * columns)
        return products[: len(rows)]


@cache
def for_this_processor() -> Kernel | None:
    """None where BLAS is as fast, which is without AVX2, and where the system lets no program compile code."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return None
    from llvmlite import binding as llvm

    try:
        llvm.check_jit_execution()
        features = llvm.get_host_cpu_features()
    except (OSError, RuntimeError):
        return None
    if not features.get("avx2"):
        return None
    return Kernel(llvm.get_host_cpu_name(), features.flatten(), 64 if features.get("avx512bw") else 16)


def padded(matrix: Array, row_multiple: int, column_multiple: int, dtype: type) -> Array:
    rows, columns = matrix.shape
    larger: Array = np.zeros((rows + -rows % row_multiple, columns + -columns % column_multiple), dtype)
    larger[:rows, :columns] = matrix
    return larger


def _source(columns: int) -> str:
    """Three nested loops in LLVM's language: over blocks of outputs, groups of rows, and pairs of inputs.

    LLVM turns "multiply, then add neighbours" into one instruction. A line with `#` stands once for each row.
    """
    sums, narrow, wide = f"<{columns} x i32>", f"<{2 * columns} x i16>", f"<{2 * columns} x i32>"
    even, odd = (f"{sums} <{', '.join(f'i32 {2 * at + half}' for at in range(columns))}>" for half in (0, 1))

    def each_row(lines: str) -> str:
        return "\n".join(lines.replace("#", str(row)) for row in range(_ROWS))

    carry = each_row(f"%sum# = phi {sums} [zeroinitializer, %group], [%next_sum#, %pair]")
    locate = each_row("""
        %row# = add i64 %first_row, #
        %inputs_at# = mul i64 %row#, %pair_count
        %inputs# = getelementptr i32, ptr %rows, i64 %inputs_at#""")
    accumulate = each_row(f"""
        %pair_at# = getelementptr i32, ptr %inputs#, i64 %index
        %pair# = load <1 x i32>, ptr %pair_at#, align 2
        %repeated# = shufflevector <1 x i32> %pair#, <1 x i32> poison, {sums} zeroinitializer
        %narrow# = bitcast {sums} %repeated# to {narrow}
        %wide# = sext {narrow} %narrow# to {wide}
        %terms# = mul {wide} %wide#, %wide_weights
        %even# = shufflevector {wide} %terms#, {wide} poison, {even}
        %odd# = shufflevector {wide} %terms#, {wide} poison, {odd}
        %both# = add {sums} %even#, %odd#
        %next_sum# = add {sums} %sum#, %both#""")
    store = each_row(f"""
        %outputs_at# = mul i64 %row#, %column_count
        %outputs# = getelementptr float, ptr %block_products, i64 %outputs_at#
        %floats# = sitofp {sums} %next_sum# to <{columns} x float>
        store <{columns} x float> %floats#, ptr %outputs#, align 4""")
    return f"""
    define void @multiply(ptr %rows, ptr %packed, ptr %products, i64 %row_count, i64 %pair_count, i64 %column_count) {{
    start:
        br label %block
    block:
        %column = phi i64 [0, %start], [%next_column, %block_done]
        %block_at = mul i64 %column, %pair_count
        %block_weights = getelementptr i32, ptr %packed, i64 %block_at
        %block_products = getelementptr float, ptr %products, i64 %column
        br label %group
    group:
        %first_row = phi i64 [0, %block], [%next_row, %group_done]
        {locate}
        br label %pair
    pair:
        %index = phi i64 [0, %group], [%next_index, %pair]
        {carry}
        %weights_at = getelementptr {narrow}, ptr %block_weights, i64 %index
        %weights = load {narrow}, ptr %weights_at, align 4
        %wide_weights = sext {narrow} %weights to {wide}
        {accumulate}
        %next_index = add i64 %index, 1
        %more_pairs = icmp ult i64 %next_index, %pair_count
        br i1 %more_pairs, label %pair, label %group_done
    group_done:
        {store}
        %next_row = add i64 %first_row, {_ROWS}
        %more_rows = icmp ult i64 %next_row, %row_count
        br i1 %more_rows, label %group, label %block_done
    block_done:
        %next_column = add i64 %column, {columns}
        %more_columns = icmp ult i64 %next_column, %column_count
        br i1 %more_columns, label %block, label %done
    done:
        ret void
    }}"""
