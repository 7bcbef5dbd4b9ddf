"""Usage: eesdr.py HERTZ

Prints the strongest frequency in a second of audio that eesdr-tci receives, tuned to HERTZ in USB.
"""

import asyncio
import sys

import numpy as np
from eesdr_tci.listener import Listener
from eesdr_tci.tci import COMMANDS, TciCommandSendAction, TciStreamType


async def main():
    listener, packets = Listener("ws://127.0.0.1:40001"), asyncio.Queue()
    listener.add_data_listener(TciStreamType.RX_AUDIO_STREAM, packets.put)
    await listener.start(30)
    await listener.ready(30)
    write = TciCommandSendAction.WRITE
    await listener.send(COMMANDS["VFO"].prepare_string(write, rx=0, sub_rx=0, params=[sys.argv[1]]))
    await listener.send(COMMANDS["RX_SENSORS_ENABLE"].prepare_string(write, params=[True, 100]))
    await listener.send(COMMANDS["AUDIO_START"].prepare_string(write, rx=0))
    audio = []
    while len(audio) < 48_000:
        packet = await asyncio.wait_for(packets.get(), 30)
        audio.extend(np.frombuffer(packet.data, "<f4")[:: packet.channels])
    print(np.argmax(abs(np.fft.rfft(audio[:48_000]))))


asyncio.run(main())
