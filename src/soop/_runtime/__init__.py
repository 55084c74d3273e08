"""The only code that touches Numba internals or LLVM, plus threads and random streams."""
