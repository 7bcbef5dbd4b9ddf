"""Usage: gr_hpsdr.py INTERFACE OUTPUT.cf32

Saves one second of GNU Radio's HPSDR source, tuned to 7.1005 MHz at 48 kS/s. It broadcasts on the interface.
"""

import os
import sys

import hpsdr
from gnuradio import blocks, gr

RATE = 48_000
radio = hpsdr.hermesNB(*[7_100_500] * 9, 1, 0, 1, 0, 0, RATE, sys.argv[1], "0xF8", 0, 0, 0, 0, 0, 1, "*")
head, sink = blocks.head(gr.sizeof_gr_complex, RATE), blocks.file_sink(gr.sizeof_gr_complex, sys.argv[2])
sink.set_unbuffered(True)
graph = gr.top_block()
graph.connect(blocks.null_source(gr.sizeof_gr_complex), radio, head, sink)
graph.run()
# Its receiving thread never ends.
os._exit(0)
