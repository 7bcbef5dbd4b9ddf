"""An RX888 MkII that hears one tone, on 450.1 kHz. It shares no code with ozyd, and needs numpy.

It takes commands on standard input: `skip SECONDS`, `fault`, `halt`, `dbfs LEVEL`, `unplug` and `power-on`.
"""

import argparse
import errno
import struct
import time

import numpy as np
from usbfs import Usbfs, serve

TONE = 450_100
CLEAR_HALT = 0x80045515
BOOT_ROM = "12 01 0002 00 00 00 40 b404 f300 0001 00 00 00 01  09 02 1200 01 01 00 80 64  09 04 00 00 00 ff 00 00 00"
RUNNING = (
    "12 01 0003 00 00 00 09 b404 f100 0000 00 00 03 01  09 02 1f00 01 01 00 80 32  09 04 00 00 01 ff 00 00 00"
    "07 05 81 02 0004 00  06 30 0f 00 0000"
)


class Rx888(Usbfs):
    def __init__(self, options, bus, serial, has_firmware):
        super().__init__(options, bus)
        self.serial, self.dbfs, self.faults, self.loads, self.gains = serial, options.dbfs, set(), [], []
        self.power_on()
        self.has_firmware = has_firmware
        self.plug()

    def power_on(self):
        self.has_firmware, self.memory, self.epoch, self.sent = False, {}, None, 0
        self.pins = self.attenuator = self.amplifier = self.rate = None
        self.streaming_pins, self.stream_faults, self.polls, self.halted = None, 0, 0, False

    def identity(self):
        # The boot ROM never speaks USB 3.
        descriptors, speed = (RUNNING, self.options.speed) if self.has_firmware else (BOOT_ROM, "480")
        return descriptors.replace(" ", ""), speed

    def ioctl(self, request, argument):
        if request != CLEAR_HALT:
            return super().ioctl(request, argument)
        self.halted &= bytes(argument.resolve(0, 4).retrieve()) != struct.pack("I", 0x81)
        return 0

    def submit(self, urb):
        if urb.endpoint == 0:
            packet = bytes(urb.buffer.retrieve())
            reply = self.request(*struct.unpack_from("<BBHH", packet), packet[8:])
            if reply:
                urb.buffer.update(8, reply[: urb.length - 8])
            self.finished.append(urb.finish(errno.EPIPE if reply is None else 0, min(len(reply or b""), urb.length - 8)))
        elif sum(urb.length for urb in [urb, *self.waiting]) > self.options.usb_memory:
            return errno.ENOMEM
        else:
            self.waiting.append(urb)
        return 0

    def request(self, kind, request, value, index, data):
        """The reply, or None for a stall."""
        if not self.has_firmware:
            return self.load(index << 16 | value, data) if (kind, request) == (0x40, 0xA0) else None
        match (kind, request):
            case (0x80, 6):
                text = b"\x09\x04" if value == 0x300 else self.serial.encode("utf-16-le")
                return bytes([len(text) + 2, 3]) + text
            case (0xC0, 0xAC):
                return bytes([self.options.model, 2, 3, 0])
            case (0xC0, 0xAF) if value == 0xC0:
                return bytes([0 if self.rate else {0: 0x20, 16: 0x80}[index]])
            case (0xC0, 0xB3):
                self.polls += 1
                errors = self.polls if self.options.restless else 0
                counters = struct.pack("<IBIHIIBIBB", self.sent // 8192, 1, errors, 0, 0, self.stream_faults, 0, 1, 79, 1)
                return None if self.options.no_counters else counters
            case (0x40, 0xAD):
                (self.pins,) = struct.unpack("<I", data)
            case (0x40, 0xB6) if index == 10 and value < 64:
                self.attenuator = value
            case (0x40, 0xB6) if index == 11:
                self.amplifier = value
                self.gains.append(value)
            case (0x40, 0xB2) if not self.epoch:
                (self.rate,) = struct.unpack("<I", data)
            case (0x40, 0xAA) if None not in (self.rate, self.pins, self.attenuator, self.amplifier) and self.waiting:
                self.epoch, self.sent, self.streaming_pins = time.monotonic(), 0, self.pins
            case (0x40, 0xAB):
                self.epoch = None
            case _:
                self.faults.add(f"request {kind:02x} {request:02x} {value} {index}")
                return None
        return data

    def load(self, address, data):
        if len(data) > 4096:
            return None
        self.memory.update(enumerate(data, address))
        if not data:
            self.loads.append({"entry": address, "bytes": len(self.memory), "sum": sum(a * b for a, b in self.memory.items())})
            self.has_firmware = True
            self.come_back()
        return data

    def fill_a_read(self):
        if self.halted and self.waiting:
            self.finished.append(self.waiting.pop(0).finish(errno.EPIPE, 0))
            return
        count = self.waiting[0].length // 2 if self.waiting else None
        if not count or not self.epoch or (time.monotonic() - self.epoch) * self.rate < self.sent + count:
            return
        volts = (self.amplifier & 127) * 0.055744 * (7.079458 if self.amplifier & 128 else 1)
        level = 32768 * volts * 10 ** ((self.dbfs - self.attenuator / 2) / 20)
        turns = np.arange(self.sent, self.sent + count) * TONE % self.rate / self.rate
        samples = np.rint(level * np.cos(2 * np.pi * turns)).clip(-32768, 32767).astype("<i2")
        if self.pins & 0x80:
            samples = np.where(samples & 1, ~samples | 1, samples).astype("<i2")
        urb, self.sent = self.waiting.pop(0), self.sent + count
        urb.buffer.update(0, samples.tobytes())
        self.finished.append(urb.finish(0, 2 * count))

    def obey(self, command, number=None):
        if command == "skip":
            self.sent += round(float(number) * self.rate)
        elif command == "fault":
            self.stream_faults += 1
        elif command == "halt":
            self.halted = True
        elif command == "dbfs":
            self.dbfs = float(number)
        elif command == "unplug":
            self.unplug()
        elif command == "power-on":
            self.power_on()
            self.come_back()

    def report(self):
        names = ["loads", "gains", "attenuator", "rate", "pins", "streaming_pins"]
        return {"faults": sorted(self.faults)} | {name: getattr(self, name) for name in names}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", choices=["cold", "warm"])
    parser.add_argument("--dbfs", type=float, default=-30, help="at a gain of 0 dB")
    parser.add_argument("--speed", default="5000", help="Mbit/s")
    parser.add_argument("--model", type=int, default=4)
    parser.add_argument("--usb-memory", type=int, default=16 << 20, help="bytes")
    parser.add_argument("--restless", action="store_true", help="it counts capture errors on a healthy stream")
    parser.add_argument("--twin", action="store_true", help="others that hear nothing are plugged in too")
    for fault in ["--forbidden", "--busy", "--no-counters"]:
        parser.add_argument(fault, action="store_true")
    options = parser.parse_args()

    twins = [Rx888(options, bus, f"000900000000000{bus}", True) for bus in ([1, 3] if options.twin else [])]
    for twin in twins:
        twin.dbfs = -200
    serve(Rx888(options, 2, "0009002A01D5C3E7", options.state == "warm"))


if __name__ == "__main__":
    main()
