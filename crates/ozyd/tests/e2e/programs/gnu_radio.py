"""BLOCK DEVICE RATE SECONDS HERTZ...: tunes to 7.1 MHz, and prints the level at each offset in dBFS."""

import sys

import numpy as np
from gnuradio import blocks, gr

block, device = sys.argv[1:3]
rate, seconds, *offsets = map(float, sys.argv[3:])
if block == "soapy":
    from gnuradio import soapy

    source = soapy.source(device, "fc32", 1, "", "", [""], [""])
    source.set_sample_rate(0, rate)
    source.set_frequency(0, 7.1e6)
else:
    import osmosdr

    source = osmosdr.source(device)
    source.set_sample_rate(rate)
    source.set_center_freq(144.5e6)  # Not covered. GQRX would abort on an exception.
    source.set_center_freq(7.1e6)

count = int(rate * seconds)
graph, sink = gr.top_block(), blocks.vector_sink_c()
graph.connect(source, blocks.head(gr.sizeof_gr_complex, count), sink)
graph.run()

window = np.kaiser(count, 22)
weighted = np.array(sink.data(), np.complex128) * window / window.sum()
turns = -2j * np.pi * np.arange(count) / rate
print(*(20 * np.log10(abs(np.sum(weighted * np.exp(turns * hertz)))) for hertz in offsets))
