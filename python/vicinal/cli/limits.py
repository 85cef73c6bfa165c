"""What the libraries may take of the machine. They read these settings as they load."""

import os
import sys

_THREAD_VARIABLES = ("POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
_M_ARENA_MAX = -8


def hold_to_threads(threads: int) -> None:
    count = str(min(threads, os.cpu_count() or 1))
    os.environ.update({f"{name}_THREADS": count for name in _THREAD_VARIABLES})


def spare_address_space() -> None:
    """Under ``ulimit -v``, keep the allocators from reserving gigabytes that they never use."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            import ctypes

            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # glibc's alone
                mallopt(_M_ARENA_MAX, 2)
