"""One signal, and the ways in which programs save it."""

import io
import json
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pmt
from gnuradio import blocks, gr, specsense

from support import FRAME, RATE, band_signal, noise, records_of

CENTER = 433_920_000
COUNT = 12 * FRAME
START = "2025-03-01T14:30:00Z"
START_S = 1_740_839_400
IQ = 0.05 * (noise(COUNT) + band_signal(COUNT, 11, 20) * (np.arange(COUNT) >= 6 * FRAME))
VALUES = IQ.astype(np.complex64).view(np.float32).astype(float)


def coded(datatype, values=VALUES):
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    half = 2 ** (bits - 1)
    if kind != "f":
        values = np.round(values * half + (half - 0.5) * (kind == "u"))
    if bits == 24:
        return values.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()
    return values.astype(f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}").tobytes()


def saved(path, data):
    path.write_bytes(data)
    return path


def metadata(datatype="cf32_le", captures=None, **info):
    info = {"datatype": datatype, "version": "1.2.0", "sample_rate": RATE} | info
    captures = captures or [{"sample_start": 0, "frequency": CENTER}]
    info, *captures = ({f"core:{key}": value for key, value in each.items()} for each in (info, *captures))
    return json.dumps({"global": info, "captures": captures, "annotations": []}).encode()


def pair(folder, datatype="cf32_le", data=None, **fields):
    saved(folder / "a.1.sigmf-data", coded(datatype) if data is None else data)
    return saved(folder / "a.1.sigmf-meta", metadata(datatype, **fields))


def archive(folder, suffix):
    members = {"a/a.sigmf-data": coded("ci16_le"), "a/a.sigmf-meta": metadata("ci16_le")}
    path = folder / f"a.sigmf{suffix}"
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w") as file:
            for name, data in members.items():
                file.writestr(name, data)
        return path
    with tarfile.open(path, f"w:{suffix[1:]}") as file:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            file.addfile(member, io.BytesIO(data))
    return path


def chunk(name, data, size=None):
    return name + struct.pack("<I", len(data) if size is None else size) + data + b"\0" * (len(data) % 2)


def wav(datatype="ci16", body=None, before=b"", magic=b"RIFF", extensible=False, channels=2):
    bits, code = int(datatype[2:]), 3 if "f" in datatype else 1
    block = channels * bits // 8
    header = struct.pack("<HHIIHH", 0xFFFE if extensible else code, channels, int(RATE), 0, block, bits)
    header += struct.pack("<HHIH14x", 22, bits, 3, code) * extensible
    body = chunk(b"data", coded(datatype)) if body is None else body
    return chunk(magic, b"WAVE" + before + chunk(b"fmt ", header) + body)


def auxi(hour=14, center_hz=CENTER, minute=30, ms=0):
    start = struct.pack("<8H16xI", 2025, 3, 6, 1, hour, minute, 0, ms, center_hz % 2**32)
    return chunk(b"auxi", start.ljust(164, b"\0"))


def sdriq(bits=16, stamp=1000 * START_S, values=VALUES, center_hz=CENTER):
    header = struct.pack("<IQQII", int(RATE), center_hz, stamp, bits, 0)
    samples = np.round(values * 2 ** (bits - 1)).astype("<i2" if bits == 16 else "<i4")
    return header + struct.pack("<I", zlib.crc32(header)) + samples.tobytes()


def portapack(folder, suffix=".C16", text_suffix=".TXT"):
    saved(folder / f"BBD_0001{text_suffix}", b"sample_rate=%d\r\ncenter_frequency=%d\r\n" % (RATE, CENTER))
    return saved(folder / f"BBD_0001{suffix}", coded("ci16" if "16" in suffix else "ci8"))


def meta_sink(path, tags=(), detached=False, segment=10_000, rate=RATE, relative_rate=1, iq=IQ):
    """Written by GNU Radio itself."""
    sink = blocks.file_meta_sink(
        8, str(path), rate, relative_rate, blocks.GR_FILE_FLOAT, True, segment, pmt.make_dict(), detached
    )
    top = gr.top_block()
    top.connect(blocks.vector_source_c(iq.tolist(), False, 1, list(tags)), sink)
    top.run()
    sink.close()
    return path


def played(source):
    """The complex samples that a source block gives."""
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(source, sink)
    top.run()
    return np.array(sink.data(), np.complex64)


def sensed(recording):
    sensor = specsense.sensor(
        recording.rate_hz, recording.center_hz, integration=FRAME / RATE, pfa=1e-6, format=recording.format
    )
    return records_of(recording.source(), sensor)
