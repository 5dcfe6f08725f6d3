"""Follow the guard's next line with pyzmq and msgpack alone. docs/protocol.md has the messages.

kinesic serve --zmq tcp://127.0.0.1:7448  # then make him talk, as dialogue_tree.py does
python examples/zmq_subscriber.py [tcp://127.0.0.1:7448]
"""

import struct
import sys
import time

import msgpack
import zmq

with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
    socket.linger = 500
    socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:7448")
    subscribe = {"type": "character", "character": "guard", "audio": False}
    socket.send(msgpack.packb([{"type": "hello", "version": 1}, subscribe]))
    pinged_s, ended = time.monotonic(), False
    while not ended:
        if time.monotonic() - pinged_s > 15:  # The daemon drops a peer that stays silent.
            socket.send(msgpack.packb([{"type": "ping"}]))
            pinged_s = time.monotonic()
        for item in msgpack.unpackb(socket.recv()) if socket.poll(500) else []:
            match item["type"]:
                case "welcome":
                    bones = item["bones"]
                    print("Connected.", flush=True)
                case "frames":  # Four int16 a bone: x, y, z, w.
                    quaternions = list(struct.iter_unpack("<4h", item["rotations"]))
                    heads = quaternions[bones.index("head") :: len(bones)]
                    for index, head in enumerate(heads, item["index"]):
                        print(index, *(f"{part / 32767:.4f}" for part in head))
                case "ended":
                    ended = True
                case "error":
                    sys.exit(item["message"])
    socket.send(msgpack.packb([{"type": "bye"}]))
