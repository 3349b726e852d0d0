"Test the benchmark's arithmetic with a fake clock and generated files."

import sys
import tempfile
import unittest
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.measure import measure_loader, measure_peak_memory, time_epochs
from benchmarks.page import format_page
from benchmarks.report import RATES, format_workload_table, summarize_runs
from benchmarks.targets import make_verdict_rows
from benchmarks.workloads import THUMBNAILS


class FakeLoader:
    "Two batches of 10 on a fake clock: 2 s per batch in the first epoch, then 1/8 s."

    now, step = 0.0, 2.0

    def make(self):
        self.now += 3
        return self

    def __iter__(self):
        for _ in range(2):
            self.now += self.step
            yield range(10)
        self.step = 0.125


class Benchmark(unittest.TestCase):
    def test_timings(self):
        loader = FakeLoader()
        figures = time_epochs(loader.make, len, 2, clock=lambda: loader.now)
        expected = {"setup": 3, "first_batch": 2, "first_epoch": 5, "later_epochs": 80, "items": 20}
        expected["second_epoch_first_batch"] = 0.125
        self.assertEqual(figures, expected | {"ten_epochs": 200 / (3 + 4 + 9 / 4)})
        self.assertEqual(loader.now, 3 + 4 + 1)  # short epochs repeat for a second

    def test_ratios_are_to_the_fastest_peer(self):
        rates = {
            "datablock": [270, 300, 330],
            "torchvision-tuned": [100, 90, 900],
            "fastai": [50],
            "decode-only": [1000],
        }
        summary = summarize_runs({name: {"first_epoch": runs} for name, runs in rates.items()})
        self.assertRegex(
            format_workload_table("small", summary), r"datablock .* 300 ±10% \(3.00×\)"
        )

    def test_targets_and_the_page(self):
        def make_results(rates):
            runs = {name: dict.fromkeys(RATES, [rate]) for name, rate in rates.items()}
            return {"loaders": summarize_runs(runs), "probes": {}, "failures": {}}

        rates = {"datablock": 900, "datablock-nocache": 190, "dali": 100, "ffcv-raw": 400}
        measured = {"small": make_results(rates)}
        actual = {(row[0], row[2]): row[3] for row in make_verdict_rows(measured)[1:]}
        expected = {
            ("small, `cache=False`", "1.90× dali"): "**missed**",
            ("small, later epochs", "2.25× ffcv-raw"): "met",
            ("small, ten epochs with set-up", "2.25× ffcv-raw"): "met",
        }
        self.assertEqual(actual, expected)
        results = {"machine": {"cores": 2, "processor": "X"}, "settings": {"quick": True}}
        text = format_page(results | {"workloads": measured}, "chart.png")
        for row in ("| `small` |", "| `datablock` |", "| `datablock-nocache` |", "| `ffcv-raw` |"):
            self.assertIn(row, text)
        for row in ("| `crop` |", "| `fastai` |", "`ffcv-jpeg`"):
            self.assertNotIn(row, text)
        self.assertRegex(text, "This run left out .*ffcv-jpeg")
        self.assertIn("## Method\n\n- Each run", text)

    def test_files_are_built_once_and_a_wrong_batch_is_rejected(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        with self.assertRaisesRegex(SystemExit, "no photos"):
            THUMBNAILS.build(root, root, 0.01)
        for name in "ab":
            (root / "imagewoof/train" / name).mkdir(parents=True)
            Image.new("RGB", (40, 20), "grey").save(root / "imagewoof/train" / name / "1.JPEG")
        directory = THUMBNAILS.build(root, root, 0.01)
        paths = list(directory.glob("train/*/*.jpg"))
        self.assertEqual(len(paths), 130)
        with Image.open(paths[0]) as image:
            self.assertEqual(image.size, (320, 160))
        self.assertEqual(THUMBNAILS.build(None, root, 0.01), directory)
        self.assertEqual(
            measure_loader(sys.executable, "small", "decode-only", directory, 1)["items"], 130
        )
        with self.assertRaisesRegex(RuntimeError, "not normalised"):  # grey has no range
            measure_loader(sys.executable, "small", "torchvision-tuned", directory, 1)

    @unittest.skipUnless(sys.platform == "linux", "needs fork and PSS")
    def test_memory_counts_children_and_shared_pages_once(self):
        program = (
            "import os, time; shared = b'x' * 100_000_000; child = os.fork(); "
            "own = b'y' * 50_000_000; time.sleep(2); child and os.wait()"
        )
        with psutil.Popen([sys.executable, "-c", program]) as process:
            self.assertAlmostEqual(measure_peak_memory(process), 100 + 2 * 50, delta=30)
