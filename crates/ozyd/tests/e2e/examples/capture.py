"""Usage: capture.py CAPTURE.ozy SECONDS RECEIVERS [MODE RECEIVER OFFSET_HZ AUDIO_FILE]...

Packs the frames of a 96 kS/s Ozy. Each audio file is sent from the first sample on, at -70 dBFS RMS, as `usb` or `fm`
at an offset from the centre of a receiver, which counts from 0. Every receiver has a little noise.
"""

import subprocess
import sys

import numpy as np

RATE, DEVIATION_HZ = 96_000, 4500
path, length, receivers = sys.argv[1], int(sys.argv[2]) * RATE, int(sys.argv[3])
rows = 504 // (6 * receivers + 2)
length += -length % rows

noise = np.random.default_rng(1).standard_normal((length, receivers, 2), dtype=np.float32)
bands = 1e-6 * noise.view(np.complex64)[:, :, 0]
for mode, receiver, offset, name in zip(*[iter(sys.argv[4:])] * 4):
    sox = subprocess.run(["sox", "-v", "0.5", name, "-t", "f32", "-r", str(RATE), "-"], check=True, capture_output=True)
    audio = np.frombuffer(sox.stdout, "<f4")[:length]
    if mode == "usb":
        signal = np.fft.ifft(np.fft.rfft(audio), len(audio))
    else:
        signal = np.exp(2j * np.pi * DEVIATION_HZ / RATE * np.cumsum(audio / abs(audio).max(), dtype=float))
    signal *= 10 ** (-70 / 20) / np.sqrt(np.mean(abs(signal) ** 2))
    bands[: len(signal), int(receiver)] += signal * np.exp(2j * np.pi * float(offset) / RATE * np.arange(len(signal)))

# A row is each receiver's imaginary and real part, then the microphone.
words = np.rint(np.stack([bands.imag, bands.real], axis=2) * 2**23).astype(">i4")
samples = np.pad(words.view(np.uint8).reshape(length, -1, 4)[:, :, 1:].reshape(length, -1), ((0, 0), (0, 2)))
frames = samples.reshape(length // rows, -1)
frames = np.pad(frames, ((0, 0), (8, 504 - frames.shape[1])))
frames[:, :3] = 0x7F
frames.tofile(path)
