"""Uses the SoapySDR device in the argument, which hears -60 dBFS at 7.101 MHz and -90 dBFS at 7.103 MHz."""

import queue
import sys
import time

import numpy as np
import SoapySDR
from SoapySDR import SOAPY_SDR_OVERFLOW, SOAPY_SDR_RX

RATE = 44100
CHANNEL = (SOAPY_SDR_RX, 0)


def read(device, stream, part, count):
    """Samples whose times follow one another."""
    values, done, start = np.zeros(2 * count, part), 0, None
    while done < count:
        result = device.readStream(stream, [values[2 * done :]], count - done, timeoutUs=20_000_000)
        assert result.ret > 0, result
        if done > 0 and start is None:
            start = result.timeNs - done * 10**9 // RATE
        assert start is None or abs(result.timeNs - start - done * 10**9 // RATE) < 10**6
        done += result.ret
    assert abs(start / 1e9 - time.time()) < 30
    return values.astype(np.float64).view(np.complex128)


def is_silence(device, stream):
    """Whether the next read is zeros that have no time."""
    samples = np.ones(4096, np.complex64)
    result = device.readStream(stream, [samples], len(samples), timeoutUs=20_000_000)
    assert result.ret > 0, result
    return not samples[: result.ret].any() and not result.flags & SoapySDR.SOAPY_SDR_HAS_TIME


def level(samples, hertz):
    window = np.kaiser(len(samples), 12)
    turns = np.exp(-2j * np.pi * hertz / RATE * np.arange(len(samples)))
    return 20 * np.log10(abs(np.sum(samples * window * turns)) / window.sum())


def refusal(call, *arguments):
    try:
        call(*CHANNEL, *arguments)
    except RuntimeError as error:
        return str(error)
    return ""


strict = SoapySDR.Device(sys.argv[1] + ",remote:strict=true")
assert "no receiver covers" in refusal(strict.setFrequency, 14.1e6)
assert strict.getFrequency(*CHANNEL) == 7.1e6
[band] = strict.getFrequencyRange(*CHANNEL)
for end in [band.minimum(), band.maximum()]:
    strict.setFrequency(*CHANNEL, int(end))  # GQRX starts there.
strict.close()  # SoapySDR would hand it out again.

warnings = queue.Queue()
SoapySDR.registerLogHandler(lambda level, text: level == SoapySDR.SOAPY_SDR_WARNING and warnings.put(text))
device = SoapySDR.Device(sys.argv[1])
device.setSampleRate(*CHANNEL, RATE)
assert "the limit is 10 MHz" in refusal(device.setSampleRate, 20e6)
assert device.getSampleRate(*CHANNEL) == RATE

# Hardware that programs set whatever the device.
device.setFrequency(*CHANNEL, "CORR", 5)
device.setIQBalance(*CHANNEL, 0.1j)
device.setClockSource("internal")
device.writeSetting("direct_samp", "2")
assert (device.getIQBalance(*CHANNEL), device.getClockSource(), device.readSetting("direct_samp")) == (0, "", "")

# CubicSDR starts at 100 MHz, and retunes only between reads, which it never gives up on.
stream = device.setupStream(SOAPY_SDR_RX, "CF32")
device.setFrequency(*CHANNEL, "RF", 100e6)
device.activateStream(stream)
assert any("no receiver covers 100 MHz" in warnings.get(timeout=20) for _ in range(10))
SoapySDR.registerLogHandler(None)
assert all(is_silence(device, stream) for _ in range(50))
device.setFrequency(*CHANNEL, "RF", 7.1e6)
assert not all(is_silence(device, stream) for _ in range(5000))
assert abs(level(read(device, stream, np.float32, RATE // 4), 1000) + 60) < 0.01
device.setFrequency(*CHANNEL, 14.1e6)
assert any(is_silence(device, stream) for _ in range(5000))
assert all(is_silence(device, stream) for _ in range(50))
device.deactivateStream(stream)
device.closeStream(stream)

for transport in ["udp", "tcp"]:
    for name, part in [("CF32", np.float32), ("CS16", np.int16)]:
        device.setFrequency(*CHANNEL, 7.1e6)
        stream = device.setupStream(SOAPY_SDR_RX, name, [0], {"remote:prot": transport})
        device.activateStream(stream)
        samples = read(device, stream, part, RATE // 4)
        strong, weak = level(samples, 1000), level(samples, 3000)
        print(transport, name, strong, weak)
        assert abs(strong - weak - 30) < 0.01 and (name == "CS16" or abs(strong + 60) < 0.01)
        device.setFrequency(*CHANNEL, 7.102e6)
        assert any(abs(level(read(device, stream, part, RATE // 8), -1000) - strong) < 0.01 for _ in range(40))
        device.deactivateStream(stream)
        device.closeStream(stream)

# A client that falls behind is told so, and goes on.
device.setSampleRate(*CHANNEL, 2e6)
stream = device.setupStream(SOAPY_SDR_RX, "CF32", [0], {"remote:window": "100000"})
device.activateStream(stream)
buffer = np.zeros(4096, np.complex64)
while (count := device.readStream(stream, [buffer], len(buffer), timeoutUs=20_000_000).ret) >= 0:
    time.sleep(0.0001)
assert count == SOAPY_SDR_OVERFLOW
assert device.readStream(stream, [buffer], len(buffer), timeoutUs=20_000_000).ret > 0
device.closeStream(stream)
