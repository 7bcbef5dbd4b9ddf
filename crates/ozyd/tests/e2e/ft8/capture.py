"""Usage: capture.py AUDIO.wav CAPTURE.ozy

Puts 12 kHz audio on 7.074 MHz, upper sideband, at -110 dBFS RMS, beside a -3 dBFS carrier on 7.084 MHz, and packs that
as the frames of one 384 kS/s receiver on 7.1 MHz. The audio starts 2 s in, which gives a client time to connect.
"""

import sys
import wave

import numpy as np

RATE, CENTER, LEAD_SECONDS, TAIL_SECONDS = 384_000, 7_100_000, 2, 1

with wave.open(sys.argv[1]) as recording:
    assert recording.getparams()[:3] == (1, 2, 12_000)
    audio = np.frombuffer(recording.readframes(recording.getnframes()), "<i2")

# Positive frequencies alone, in a transform 32 times as long: upper sideband at the receiver's rate.
sideband = np.fft.ifft(np.fft.rfft(audio), len(audio) * RATE // 12_000)
sideband *= 10 ** (-110 / 20) / np.sqrt(np.mean(abs(sideband) ** 2))
sideband = np.pad(sideband, (LEAD_SECONDS * RATE, TAIL_SECONDS * RATE))
seconds = np.arange(len(sideband)) / RATE
band = sideband * np.exp(2j * np.pi * (7_074_000 - CENTER) * seconds)
band += 10 ** (-3 / 20) * np.exp(2j * np.pi * (7_084_000 - CENTER) * seconds)

# A row is the imaginary part, the real part and the microphone; a frame is 8 bytes and 63 rows.
band = band[: len(band) // 63 * 63]
words = np.rint(np.column_stack([band.imag, band.real]) * 2**23).astype(">i4")
rows = np.pad(words.view(np.uint8).reshape(-1, 2, 4)[:, :, 1:].reshape(-1, 6), ((0, 0), (0, 2)))
frames = np.pad(rows.reshape(-1, 504), ((0, 0), (8, 0)))
frames[:, :3] = 0x7F
frames.tofile(sys.argv[2])
