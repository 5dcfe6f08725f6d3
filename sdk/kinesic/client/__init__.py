"""The Python client: `session`, `characters` and `lines` hold the logic, and `link` the only I/O.

`blocking` and `kinesic.aio` differ in nothing but how they wait for a future.
"""
