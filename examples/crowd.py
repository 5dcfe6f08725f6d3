"""Forty villagers talking at once, over one connection.

kinesic serve
python examples/crowd.py [ws://127.0.0.1:7447]
"""

import asyncio
import random
import sys

import kinesic

GOSSIP = ["Did you hear the bells?", "It was [big] this big!", "[shrug] Who can say?", "Not [me] my fault."]
STYLES = ["neutral", "calm", "excited", "nervous"]


async def villager(client: kinesic.aio.Client, number: int) -> int:
    """Returns how many frames it made. A seed of its own makes each one move differently."""
    character = client.character(f"villager{number}", seed=number, style=STYLES[number % len(STYLES)])
    await asyncio.sleep(random.random())
    frames = 0
    async for _frame in await character.say(random.choice(GOSSIP)):
        frames += 1  # A game would pose its rig with `_frame.rotations`.
    return frames


async def main() -> None:
    async with kinesic.aio.connect(*sys.argv[1:]) as client:
        counts = await asyncio.gather(*(villager(client, number) for number in range(40)))
    print(f"{len(counts)} villagers made {sum(counts)} frames")


asyncio.run(main())
