"""Usage: collected.py pskreporter|wsprnet|wsjtx|cluster FILE...

Reads what a collector got, with parsers that are not ozyd's, and prints a line for each spot.
"""

import email
import re
import subprocess
import sys
from pathlib import Path

from pyhamtools.dxcluster import decode_char_spot
from wsjtx_srv.wsjtx import WSJTX_Telegram

kind, messages = sys.argv[1], [Path(name).read_bytes() for name in sys.argv[2:]]

if kind == "pskreporter":
    texts = {1: "call", 2: "ownCall", 3: "locator", 4: "ownLocator", 8: "software", 9: "antenna", 10: "mode"}
    fields = [(number, name, "string") for number, name in texts.items()]
    fields += [(5, "hertz", "unsigned32"), (6, "snr", "signed8"), (11, "how", "unsigned8")]
    records = "".join(
        f"<record><name>{name}</name><dataType>{form}</dataType><cert:enterpriseId>30351</cert:enterpriseId>"
        f"<elementId>{number}</elementId></record>"
        for number, name, form in fields
    )
    spaces = 'xmlns="http://www.iana.org/assignments" xmlns:cert="http://www.cert.org/ipfix"'
    Path("elements.xml").write_text(f'<registry {spaces} id="psk"><registry id="elements">{records}</registry></registry>')
    Path("all").write_bytes(b"".join(messages))
    dump = subprocess.run(["ipfixDump", "-e", "elements.xml", "-d", "-i", "all"], check=True, capture_output=True)
    own = ""
    for record in dump.stdout.decode().split("--- data record")[1:]:
        got = dict(re.findall(r"(\w+) : (?:\(len: \d+\) ?)?(.*)", record))
        if "ownCall" in got:
            own = f"{got['ownCall']} {got['ownLocator']}"
        else:
            print(own, *(got[key] for key in ["mode", "call", "locator", "hertz", "snr", "how", "flowStartSeconds"]))

for message in messages:
    if kind == "wsprnet":
        parts = email.message_from_bytes(message).get_payload()
        form = {part.get_param("name", header="content-disposition"): part.get_payload() for part in parts}
        lines = [line.split() for line in form["allmept"].splitlines()]
        assert len(lines) <= 999 and lines == sorted(lines, key=lambda line: (line[0], line[1], float(line[5])))
        for line in lines:
            print(form["call"], form["grid"], *line)
    elif kind == "cluster":
        assert len(message) == 76 and message.endswith(b"Z\r"), message
        spot = decode_char_spot(message.decode().replace("-#:", ":  "))
        print(spot["spotter"], spot["dx"], spot["frequency"], spot["comment"].strip())

if kind == "wsjtx":
    dials, alive = {}, set()
    for got in map(WSJTX_Telegram.from_bytes, messages):
        if got.type == 0:
            alive.add(got.id)
        elif got.type == 1:
            assert got.id in alive and (got.de_call, got.de_grid, got.tx_enabled) == ("N0CALL", "JO51xl", 0)
            dials[got.id] = got.dial_frq
        elif got.type == 2:
            print(got.id, got.time, dials[got.id] + got.delta_f, got.mode, got.message, got.off_air, sep="|")
        else:
            print(got.id, got.time, got.frq, "wspr", f"{got.callsign} {got.grid} {got.power}", got.off_air, sep="|")
