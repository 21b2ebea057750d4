"""Refusing a job that memory cannot hold, before it allocates."""

import sys
from pathlib import Path

#: Smaller needs are granted without asking the system.
_TRIVIAL_BYTES = 32 * 2**20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """Return what this process may still allocate, under its own and its container's limits."""
    import psutil

    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        for limit, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            cap = resource.getrlimit(limit)[0]
            if cap != resource.RLIM_INFINITY:
                room.append(cap - taken)
        caps = (path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists())
        room += [int(cap) - used.rss for cap in caps if cap.isdigit()]
    return max(min(room), 0)


def require_memory(needed_bytes: float, what: str, remedy: str) -> None:
    """Raise `MemoryError`, with the estimate and the remedy, unless `needed_bytes` are free."""
    if needed_bytes > _TRIVIAL_BYTES and needed_bytes > (available := available_bytes()):
        raise MemoryError(
            f"{what} would need about {needed_bytes / 1e9:,.2f} GB, and "
            f"{available / 1e9:,.2f} GB are available. {remedy}"
        )
