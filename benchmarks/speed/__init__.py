"""Speed and memory beside the peers: ``python -m benchmarks.speed DATA``. It needs Linux.

Each section prints a table, worst row first. The command fails if a requirement is missed or a
case crashes; a missed target is only marked.

Every measurement has a process of its own. "seconds" is the least wall time of a few calls, with
the graph already in the library's own type and compiled code cached. "MB" is what a call adds to
the process at its peak. "score" is best-match F1, or modularity if no communities are known.
"speed-up" is the peer's time over ours.
"""
