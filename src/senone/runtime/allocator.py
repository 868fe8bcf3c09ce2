"""These settings of the memory allocator make training on a CPU fast. None changes what is computed."""

import ctypes
import mmap
import platform
import resource
from functools import cache

# From glibc's malloc.h and Linux's mman.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_MADV_HUGEPAGE = 14

_HUGE_PAGE_HEAP_BYTES = 2**32


@cache
def tune_process() -> None:
    """With glibc, serve all memory from one heap that keeps what is freed and uses huge pages.

    Otherwise a step's buffers are paged in afresh at each call, and walking down a matrix's columns
    misses the TLB. Call this before JAX starts its threads, each of which would get a heap of its own.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        return  # the block would take the address space that threads need for their stacks
    # The advice outlasts the block, which is only address space until something is written there.
    size = ctypes.c_size_t(_HUGE_PAGE_HEAP_BYTES)
    libc.malloc.restype = ctypes.c_void_p
    if block := libc.malloc(size):
        libc.madvise(ctypes.c_void_p(block - block % mmap.PAGESIZE), size, _MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(block))
