"""An RTL-SDR with an R820T tuner, for the real librtlsdr to drive. It needs numpy.

It runs at 2.048 MS/s and hears one tone, 101 kHz above wherever it is tuned. It takes `dbfs LEVEL` on standard input.
"""

import argparse
import errno
import struct
import time

import numpy as np
from usbfs import Usbfs, serve

DESCRIPTORS = (
    "12 01 0002 00 00 00 40 da0b 3828 0001 01 02 03 01  09 02 1900 01 01 00 80 fa  09 04 00 00 01 ff ff ff 00"
    "07 05 81 02 0002 00"
).replace(" ", "")
STRINGS = [b"\x09\x04", *(text.encode("utf-16-le") for text in ["Realtek", "RTL2838UHIDIR", "00000001"])]
GET_DRIVER = 0x41045508
# The tuner's address, and the block of the chip that leads to it.
TUNER = (0x34, 6)
# What each step of its LNA and of its mixer adds, in tenths of a decibel.
LNA = [9, 13, 40, 38, 13, 31, 22, 26, 31, 26, 14, 19, 5, 35, 13]
MIXER = [5, 10, 10, 19, 9, 10, 25, 17, 10, 8, 16, 13, 6, 3, -8]
RATE, PERIOD = 2_048_000, 2048


class RtlSdr(Usbfs):
    def __init__(self):
        super().__init__(argparse.Namespace(forbidden=False, busy=False), bus=1)
        self.registers, self.dbfs, self.epoch, self.sent = {}, -40, None, 0
        self.plug()

    def identity(self):
        return DESCRIPTORS, "480"

    def ioctl(self, request, argument):
        return errno.ENODATA if request == GET_DRIVER else super().ioctl(request, argument)

    def submit(self, urb):
        if urb.endpoint:
            self.waiting.append(urb)
            self.epoch = self.epoch or time.monotonic()
            return
        packet = bytes(urb.buffer.retrieve())
        kind, request, value, index, length = struct.unpack_from("<BBHHH", packet)
        is_for_tuner, reply = (value, index >> 8) == TUNER, packet[8:]
        if (kind, request) == (0x80, 6):
            reply = bytes([len(STRINGS[value & 255]) + 2, 3]) + STRINGS[value & 255]
        elif kind == 0xC0:
            # The tuner gives its id, and then says that all is locked.
            reply = b"\x69" + b"\xff" * length if is_for_tuner else bytes(length)
        elif is_for_tuner:
            self.registers.update(enumerate(packet[9:], packet[8]))
        if reply := reply[:length]:
            urb.buffer.update(8, reply)
        self.finished.append(urb.finish(0, len(reply)))

    def fill_a_read(self):
        count = self.waiting[0].length // 2 if self.waiting else None
        if not count or (time.monotonic() - self.epoch) * RATE < self.sent + count:
            return
        gain_db = (sum(LNA[: self.registers[5] & 15]) + sum(MIXER[: self.registers[7] & 15])) / 10
        tone = 128 * 10 ** ((self.dbfs + gain_db) / 20) * np.exp(2j * np.pi * np.arange(PERIOD) * 101 / PERIOD)
        urb, self.sent = self.waiting.pop(0), self.sent + count
        urb.buffer.update(0, np.rint(tone.view(float) + 127.4).clip(0, 255).astype("u1").tobytes() * (count // PERIOD))
        self.finished.append(urb.finish(0, 2 * count))

    def obey(self, _command, level):
        self.dbfs = float(level)

    def report(self):
        return {"faults": []}


if __name__ == "__main__":
    serve(RtlSdr())
