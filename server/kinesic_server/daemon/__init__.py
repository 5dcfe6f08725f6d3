"""The daemon. `core` and what it imports do no I/O; `driver` runs the core on asyncio, and `server` adds sockets."""
