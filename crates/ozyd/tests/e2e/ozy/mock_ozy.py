"""An Ozy with a Mercury, behind the usbfs interface that libusb talks to. It needs umockdev and python3-gi.

It shares no code with ozyd. It prints the folder to give a client as UMOCKDEV_DIR, takes commands on standard input
(`skip SECONDS`, `overload`, `neighbour DBFS`, `unplug`), and at the end of its input prints what it saw, as JSON.
"""

import argparse
import cmath
import errno
import math
import struct
import time
from collections import deque

from usbfs import Usbfs, serve

DESCRIPTORS = (
    "12 01 0002 ff ff ff 40 feff 0700 0000 00 00 00 01"
    "09 02 2700 01 01 00 c0 00"
    "09 04 00 00 03 ff ff ff 00"
    "07 05 02 02 0002 00  07 05 84 02 0002 00  07 05 86 02 0002 00"
).replace(" ", "")


class Radio:
    """The FX2, the FPGA and one steady tone on the air."""

    def __init__(self, options):
        self.options = options
        self.has_firmware = options.state != "cold"
        self.has_fpga = options.state == "warm"
        self.cpu_held = False
        self.memory = {}
        self.fpga_image = b""
        self.fpga_loads = 0
        self.registers = {}
        self.control_frames = 0
        self.faults = set()
        self.overloaded = self.overload_overheard = False
        self.neighbour_dbfs = -math.inf
        self.epoch = None
        self.frames_sent = 0
        self.period = (None, b"")

    def vendor_request(self, request, value, index, data):
        """The reply, or None for a stall."""
        if request == 0xA0 and value == 0xE600:
            self.has_firmware |= self.cpu_held and data == b"\0" and not self.options.bad_firmware
            self.cpu_held = data == b"\1"
        elif request == 0xA0 and self.cpu_held and len(data) <= 64:
            self.memory.update(enumerate(data, value))
        elif not self.has_firmware:
            return None
        elif (request, value) == (0x0D, 7):
            return b"20090524"
        elif (request, value) == (0x81, 0x10):
            self.overload_overheard = self.overloaded or self.neighbour_dbfs >= self.attenuation()
            return bytes([not self.overload_overheard, 34])
        elif (request, index) == (0x02, 0):
            self.has_fpga, self.fpga_image, self.registers = False, b"", {}
        elif (request, index) == (0x02, 1) and len(data) <= 64:
            self.fpga_image += data
        elif (request, index) == (0x02, 2):
            self.has_fpga = True
            self.fpga_loads += 1
        else:
            return None
        return data

    def take_control_frames(self, data):
        for start in range(0, len(data), 512):
            frame = data[start : start + 512]
            address, (c1, c2, _, _) = frame[3] >> 1, frame[4:8]
            rules = {
                "a broken frame": len(frame) != 512 or frame[:3] != b"\x7f\x7f\x7f",
                "MOX": frame[3] & 1,
                "transmit I/Q": any(any(frame[8 + byte :: 8]) for byte in range(4, 8)),
                "an unknown address": address > 0x0A and address not in (0x0E, 0x0F),
                "a first frame that is not address 0": address != 0 and not self.registers,
                "class E or open collectors": address == 0 and c2,
                "drive, VNA, tune or PA": address == 0x09 and (c1 or c2 & ~0x40),
                "the keyer": address == 0x0F and c1,
            }
            self.faults.update(name for name, broken in rules.items() if broken)
            self.registers[address] = frame[4:8]
            self.control_frames += 1

    def rate_and_receivers(self):
        c1, _, _, c4 = self.registers[0]
        return 48000 << (c1 & 3), (c4 >> 3 & 7) + 1

    def attenuation(self):
        """Alex's, in dB."""
        return 10 * (self.registers.get(0, bytes(4))[2] & 3)

    def frames_a_second(self):
        rate, receivers = self.rate_and_receivers()
        return rate / (504 // (6 * receivers + 2))

    def rows(self):
        """10 ms of rows, which repeat: the tone lies a multiple of 100 Hz from every centre."""
        rate, receivers = self.rate_and_receivers()
        centers = [int.from_bytes(self.registers.get(2 + rx, bytes(4)), "big") for rx in range(receivers)]
        dbfs = self.options.dbfs - (self.attenuation() if self.options.alex else 0)
        if self.period[0] != (rate, centers, dbfs):
            rows = bytearray()
            for n in range(rate // 100):
                for center in centers:
                    offset = self.options.tone - center
                    level = 10 ** (dbfs / 20) * 2**23 if abs(offset) < rate / 2 else 0
                    # The wire is mirrored: read as first + j second, a tone above the centre turns backwards.
                    z = level * cmath.exp(-2j * math.pi * offset * n / rate)
                    rows += b"".join(round(part).to_bytes(3, "big", signed=True) for part in (z.real, z.imag))
                rows += bytes(2)
            self.period = ((rate, centers, dbfs), bytes(rows))
        return self.period[1]

    def read(self, length):
        """The next frames, once their time has come."""
        if not self.has_fpga or self.options.silent or self.control_frames < 8 or 0 not in self.registers:
            return None
        rows, count = self.rows(), length // 512
        self.epoch = self.epoch or time.monotonic()
        if (time.monotonic() - self.epoch) * self.frames_a_second() < self.frames_sent + count:
            return None
        row_bytes = 6 * self.rate_and_receivers()[1] + 2
        payload_bytes = 504 // row_bytes * row_bytes
        rows, period, frames = rows + rows[:504], len(rows), []
        for frame in range(self.frames_sent, self.frames_sent + count):
            status = [0, self.overload_overheard, 34, 0, 28] if frame % 4 == 0 else [frame % 4 << 3, 1, 2, 3, 4]
            start = frame * payload_bytes % period
            frames.append((b"\x7f\x7f\x7f" + bytes(status) + rows[start : start + payload_bytes]).ljust(512, b"\0"))
        self.frames_sent += count
        return b"".join(frames)

    def capture(self, count):
        """Samples straight from the ADC, for the bandscope."""
        level, step = 10 ** (self.options.dbfs / 20) * 2**15, 2 * math.pi * self.options.tone / 122.88e6
        return struct.pack(f">{count}h", *(round(level * math.sin(step * n)) for n in range(count)))


class Ozy(Usbfs):
    def __init__(self, options):
        super().__init__(options, bus=1)
        self.radio, self.read_sizes, self.most_queued = Radio(options), set(), 0

    def identity(self):
        return DESCRIPTORS, self.options.speed

    def submit(self, urb):
        if urb.endpoint == 0:
            self.control(urb)
        elif urb.endpoint == 0x02 and self.radio.has_fpga:
            self.radio.take_control_frames(bytes(urb.buffer.retrieve()))
            self.finished.append(urb.finish(0, urb.length))
        elif urb.endpoint == 0x84 and self.radio.has_fpga:
            urb.buffer.update(0, self.radio.capture(urb.length // 2))
            self.finished.append(urb.finish(0, urb.length))
        else:
            self.waiting.append(urb)
        if urb.endpoint == 0x86:
            self.read_sizes.add(urb.length)
            self.most_queued = max(self.most_queued, sum(urb.endpoint == 0x86 for urb in self.waiting))

    def control(self, urb):
        packet = bytes(urb.buffer.retrieve())
        kind, request, value, index, _ = struct.unpack_from("<BBHHH", packet)
        direction = 0xC0 if request in (0x0D, 0x81) else 0x40
        reply = self.radio.vendor_request(request, value, index, packet[8:]) if kind == direction else None
        if reply:
            urb.buffer.update(8, reply)
        self.finished.append(urb.finish(errno.EPIPE if reply is None else 0, len(reply or b"")))
        if (request, value, reply) == (0xA0, 0xE600, b"\0"):
            self.come_back()

    def fill_a_read(self):
        urb = next((urb for urb in self.waiting if urb.endpoint == 0x86), None)
        if urb and (frames := self.radio.read(urb.length)):
            urb.buffer.update(0, frames)
            self.waiting.remove(urb)
            self.finished.append(urb.finish(0, len(frames)))

    def obey(self, command, number=None):
        if command == "skip":
            self.radio.frames_sent += round(float(number) * self.radio.frames_a_second())
        elif command == "overload":
            self.radio.overloaded = True
        elif command == "neighbour":
            self.radio.neighbour_dbfs = float(number)
        elif command == "unplug":
            self.unplug()
        elif command == "power-on":
            self.options.state, faults = "cold", self.radio.faults
            self.radio, self.waiting, self.finished = Radio(self.options), [], deque()
            self.radio.faults = faults
            self.come_back()

    def report(self):
        radio = self.radio
        return {
            "firmware": sorted(radio.memory.items()),
            "fpga": list(radio.fpga_image),
            "fpga_loads": radio.fpga_loads,
            "registers": {f"{address:02x}": value.hex() for address, value in radio.registers.items()},
            "faults": sorted(radio.faults),
            "read_sizes": sorted(self.read_sizes),
            "most_queued": self.most_queued,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", choices=["absent", "cold", "firmware", "warm"], help="how much is loaded")
    parser.add_argument("--tone", type=int, default=7_101_500, help="Hz")
    parser.add_argument("--dbfs", type=float, default=-20)
    parser.add_argument("--speed", default="480", help="Mbit/s")
    parser.add_argument("--alex", action="store_true", help="the attenuator bears on the tone")
    for fault in ["--forbidden", "--busy", "--silent", "--bad-firmware"]:
        parser.add_argument(fault, action="store_true")
    options = parser.parse_args()

    ozy = Ozy(options)
    if options.state != "absent":
        ozy.plug()
    serve(ozy)


if __name__ == "__main__":
    main()
