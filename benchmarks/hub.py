"""What a hub costs: 100 simulated monitors send to the real command, through mosquitto on loopback."""

import argparse
import cProfile
import os
import pstats
import re
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from gnuradio.specsense.analysis.readings import Reading, Readings
from gnuradio.specsense.core.records import Signal
from gnuradio.specsense.outputs.mqtt.broker import Broker
from gnuradio.specsense.station.hub.receiver import Receiver
from gnuradio.specsense.station.hub.session import WINDOW
from gnuradio.specsense.station.intake import Intake
from gnuradio.specsense.station.publisher import SUMMARY_S, StationPublisher
from gnuradio.specsense.station.store.reader import StoreReader
from gnuradio.specsense.station.store.writer import Store
from msgspec.structs import replace as changed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from hub_support import HubProcess, documented_settings
from mqtt_support import Mosquitto
from station_support import frames, signal

FRAME_S, SPECTRUM_BINS = 0.05, 256
ACTIVE_SHARE, DUTY, BURST_FRAMES = 0.2, 0.3, 10  # Of the channels; and for each of those
CARRIERS, BURST_EVERY_S = 4, 5  # Every sensor hears every signal, which is the most work for the store

Batch = list[tuple[str, bytes]]


def signals_in(second: int, start_s: int) -> list[Signal]:
    news = [signal(each, "update", 0, second + 1, low_hz=100e6 + 100e3 * each) for each in range(CARRIERS)]
    if second % BURST_EVERY_S == 0:
        news.append(signal(CARRIERS + second, "end", second + 0.2, second + 0.7, low_hz=100.05e6))
    return [changed(each, time=(start_s + int(each.elapsed_s), each.elapsed_s % 1)) for each in news]


def batches_of(sensors: int, channels: int, start_s: int, seconds: int) -> list[Batch]:
    """What the monitors send in each period of their summaries. They differ only in their names."""
    rng, count = np.random.default_rng(0), round(seconds / FRAME_S)
    is_on = rng.random((count // BURST_FRAMES, channels)) < DUTY * (rng.random(channels) < ACTIVE_SHARE)
    with patch.object(Broker, "send", return_value=True) as send:
        publisher = StationPublisher("127.0.0.1", "NAME")

        def take(reading: Reading) -> None:
            news = signals_in(round(reading.tally.start_s - start_s), start_s)
            publisher.on_reading(replace(reading, signals=news))

        with closing(Readings(1, take, "NAME", f"run{start_s}")) as readings:
            for frame in frames(is_on.repeat(BURST_FRAMES, axis=0), start_s=start_s, frame_s=FRAME_S):
                frame.clock, frame.spectrum_db = "host", rng.normal(-90, 3, SPECTRUM_BINS)
                frame.power_db += rng.normal(0, 1, channels)
                readings(frame)
    batches: list[Batch] = [[]]
    for topic, payload in (call.args for call in send.call_args_list):
        if topic != "changes":
            names = [f"s{number}" for number in range(sensors)]
            batches[-1] += [(f"specsense/{n}/{topic}", payload.replace(b"NAME", n.encode())) for n in names]
        if topic == "summary":
            batches.append([])
    return batches[:-1]


def cpu_s(hub: HubProcess) -> float:
    user, system = Path(f"/proc/{hub.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_mb(hub: HubProcess) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{hub.process.pid}/status").read_text())[0]) / 1e3


def wait_for_messages(hub: HubProcess, count: int) -> None:
    while hub.counts()["messages"] < count:
        time.sleep(0.25)  # Asking costs the hub a little too


def started(broker: Mosquitto, store: Path) -> HubProcess:
    hub = HubProcess(broker.url, store, "--silence", "1h")
    hub.wait_to_be_told("Connected")
    return hub


def measure(sensors: int, channels: int, minutes: int, folder: Path) -> None:
    store, seconds, start_s = folder / "hub.db", 60 * minutes, int(time.time()) // 600 * 600 - 7200
    backlog = [each for batch in batches_of(sensors, channels, start_s, seconds) for each in batch]
    paced = batches_of(sensors, channels, start_s + seconds, 60)
    sizes = [len(payload) for topic, payload in backlog if topic.endswith("summary")]
    print(f"{sensors} sensors of {channels} channels; a summary has {np.mean(sizes) / 1e3:.1f} kB")
    queue_bytes = int(dict(line.split() for line in documented_settings())["max_queued_bytes"])
    if sum(len(payload) for _, payload in backlog) > queue_bytes:
        raise SystemExit("The broker would drop a part of this backlog: give fewer --minutes or --sensors.")
    with closing(Mosquitto(folder)) as broker:
        broker.start(keeping=documented_settings())
        started(broker, store).stop()
        broker.publish(backlog)
        hub = started(broker, store)
        try:
            began_s, used_s = time.monotonic(), cpu_s(hub)
            wait_for_messages(hub, len(backlog))
            wall_s, used_s = time.monotonic() - began_s, cpu_s(hub) - used_s
            print(
                f"  a backlog of {len(backlog)}: {len(backlog) / wall_s:.0f} messages a second, "
                f"{len(backlog) / used_s:.0f} a second of CPU, {seconds / used_s:.1f} times their pace"
            )
            began_s, used_s = time.monotonic(), cpu_s(hub)
            for number, batch in enumerate(paced, 1):
                broker.publish(batch)
                time.sleep(max(began_s + number * SUMMARY_S - time.monotonic(), 0))
            wait_for_messages(hub, len(backlog) + sum(map(len, paced)))
            share = (cpu_s(hub) - used_s) / (time.monotonic() - began_s)
            print(f"  at their own pace: {share:.0%} of a core; at most {peak_mb(hub):.0f} MB of memory")
            assert hub.counts()["messages"] == sum(hub.counts().values()), hub.told
        finally:
            hub.stop()
    with StoreReader(store) as reader:
        assert np.allclose(reader.tally()["observed_s"], seconds + 60)
        print(f"  the store grows by {reader.usage().used_bytes / 1e6 / (minutes + 1):.2f} MB a minute")


def profile(sensors: int, channels: int, minutes: int, folder: Path) -> None:
    batches = batches_of(sensors, channels, int(time.time()) // 600 * 600 - 7200, 60 * minutes)
    with closing(Store(folder / "hub.db", fuses=True)) as store, cProfile.Profile() as times:
        receiver = Receiver(Intake(store), print)
        for number, (topic, payload) in enumerate((each for batch in batches for each in batch), 1):
            _, sensor, kind = topic.split("/")
            receiver.take(sensor, kind, payload)
            if number % (WINDOW // 2) == 0:
                store.commit()
    pstats.Stats(times).strip_dirs().sort_stats("cumulative").print_stats(35)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=100)
    parser.add_argument("--channels", type=int, nargs="+", default=[16, 1000])
    parser.add_argument("--minutes", type=int, default=2, help="of messages in the backlog")
    parser.add_argument("--profile", action="store_true", help="show where the time goes, with no broker")
    args = parser.parse_args()
    for channels in args.channels:
        with tempfile.TemporaryDirectory() as folder:
            (profile if args.profile else measure)(args.sensors, channels, args.minutes, Path(folder))


if __name__ == "__main__":
    main()
