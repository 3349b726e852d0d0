"Test each check on a small project with the defect that it must detect."

import io
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from tools import notebooks
from tools.cells import run_cells
from tools.check import run_checks, run_guard
from tools.docs import find_broken_pages, make_sidebar
from tools.export import export_modules, find_missed_directives, find_outdated_modules
from tools.jupyter import run_in_kernel
from tools.outputs import store_outputs
from tools.pages import add_links, format_docstring, get_link_targets, get_public_api
from tools.runner import run_all


class Project(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.printed = self.enterContext(redirect_stdout(io.StringIO()))
        (self.root / "nbs").mkdir()
        shutil.copy(Path(__file__).parents[1] / "pyproject.toml", self.root)

    def write_notebook(self, name: str, *sources: str) -> Path:
        path = self.root / "nbs" / f"{name}.ipynb"
        blank: notebooks.Json = {"metadata": {}, "outputs": [], "execution_count": None}
        cells = [
            {"cell_type": "code", "id": f"cell{number}", "source": source, **blank}
            for number, source in enumerate(sources)
        ]
        notebooks.write(path, {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
        return path

    def write_module(self, notebook: str, name: str, code: str) -> Path:
        return self.write_notebook(notebook, f"#| default_exp {name}", f"#| export\n{code}")

    def assert_finds(self, problems: Iterable[str], *expected: str) -> None:
        actual = list(problems)
        self.assertEqual(len(actual), len(expected), actual)
        for problem, fragment in zip(actual, expected, strict=True):
            self.assertIn(fragment, problem)


class Export(Project):
    def test_stale_missing_and_orphaned_modules(self) -> None:
        self.write_module("00_a", "a", "A = 1")
        deleted = self.write_module("01_b", "vision.b", "B = 1")
        export_modules(self.root)
        self.assert_finds(find_outdated_modules(self.root))

        self.write_module("00_a", "a", "A = 2")
        self.write_module("02_c", "c", "C = 1")
        deleted.unlink()
        (self.root / "blocks/mine.py").write_text("by_hand = True")
        self.assert_finds(
            find_outdated_modules(self.root),
            "a.py is stale",
            "c.py is missing",
            "mine.py is orphaned",
            "vision/__init__.py is orphaned",
            "vision/b.py is orphaned",
        )
        export_modules(self.root)
        self.assert_finds(find_outdated_modules(self.root), "mine.py is orphaned")

    def test_only_a_changed_kernel_module_clears_the_kernel_cache(self) -> None:
        self.write_module("00_a", "a", "import numba")
        export_modules(self.root)
        (index := self.root / "blocks/__pycache__/b.run-1.nbi").parent.mkdir()
        index.touch()
        self.write_module("01_b", "b", "B = 1")
        export_modules(self.root)
        self.assertTrue(index.exists())
        self.write_module("00_a", "a", "import numba\nA = 1")
        export_modules(self.root)
        self.assertFalse(index.exists())

    def test_plain_directives_fail_until_export_rewrites_them(self) -> None:
        self.write_notebook(
            "00_a", "#default_exp a", "# export\nA = 1", "# export the model\nB = 1"
        )
        self.assert_finds(find_missed_directives(self.root), "'#default_exp a'", "'# export'")
        export_modules(self.root)
        self.assert_finds(find_missed_directives(self.root))
        exported = (self.root / "blocks/a.py").read_text()
        self.assertIn("A = 1", exported)
        self.assertNotIn("B = 1", exported)

    def test_misspelled_misplaced_and_orphaned_directives(self) -> None:
        self.write_notebook("00_a", "#| exprot\nA = 1", "B = 1\n#| export", "#| echo: false\nC = 1")
        self.assert_finds(
            find_missed_directives(self.root), "exprot", "opens its cell", "default_exp"
        )


class Docs(Project):
    def test_the_sidebar_has_every_page_in_its_section(self) -> None:
        names = ["index", "90_limits", "02_split", "tutorials/01_a", "tests/01_b", "core/02_d"]
        for name in [*names, "core/01_c", "vision/01_e", "vision/codecs/01_f"]:
            (self.root / "nbs" / name).parent.mkdir(parents=True, exist_ok=True)
            self.write_notebook(name)
        codecs = {"section": "codecs", "contents": ["vision/codecs/01_f.ipynb"]}
        packages = [
            {"section": "blocks.core", "contents": ["core/01_c.ipynb", "core/02_d.ipynb"]},
            {"section": "blocks.vision", "contents": [codecs, "vision/01_e.ipynb"]},
            "90_limits.ipynb",
        ]
        self.assertEqual(
            make_sidebar(self.root),
            [
                "index.ipynb",
                {"section": "The book", "contents": ["02_split.ipynb"]},
                {"section": "Tutorials", "contents": ["tutorials/01_a.ipynb"]},
                {"section": "Packages", "contents": packages},
            ],
        )

    def test_an_args_section_becomes_a_list(self) -> None:
        def resize() -> None:
            """Resize.

            Args:
                size: Side in pixels,
                    at least 1.
            """

        expected = "Resize.\n\n\n**Args**\n\n- `size`: Side in pixels,\n    at least 1."
        self.assertEqual(format_docstring(resize), expected)

    def test_every_public_name_has_an_entry(self) -> None:
        entries = {
            name for name, url in get_link_targets(Path(__file__).parents[1]).items() if "#" in url
        }
        self.assertEqual(get_public_api().keys() - entries, set())
        self.assertLessEqual({"DataLoader.state_dict", "DataBunch.add_test"}, entries)

    def test_a_name_is_linked_once_and_only_in_prose(self) -> None:
        untouched = "## `A`\n[`A`](a.ipynb) `A + 1`\n```python\n`A`\n```\n"
        self.assertEqual(
            add_links(untouched + "`B`, `A()` and `A`", {"A": "/a.html"}),
            untouched + "`B`, [`A()`](/a.html) and `A`",
        )

    def test_a_dead_link_and_a_shared_page_are_found(self) -> None:
        path = self.write_notebook("00_a", "[b](01_b.ipynb#top)")
        notebook = notebooks.read(path)
        notebook["cells"][0]["cell_type"] = "markdown"
        notebooks.write(path, notebook)
        self.assertIn("links to 01_b.ipynb", *find_broken_pages(self.root))
        self.write_notebook("01_b")
        self.assertEqual(list(find_broken_pages(self.root)), [])
        self.write_notebook("02c_b")
        self.assertIn("both become b.html", *find_broken_pages(self.root))


class Running(Project):
    @classmethod
    def setUpClass(cls) -> None:
        import matplotlib.pyplot  # noqa: F401  (once, for all the forked children)
        import nbdev.test  # noqa: F401

    def assert_summary(self, passed: bool, last_line: str) -> None:
        guards = {"guard": partial(run_guard, find_missed_directives, self.root)}
        self.assertEqual(run_checks(self.root, notebooks.find(self.root), guards, 1), passed)
        self.assertEqual(self.printed.getvalue().splitlines()[-1], last_line)

    def test_no_notebook_is_a_failure(self) -> None:
        self.assert_summary(False, "1 passed, 1 failed")

    def test_failures_are_counted_and_explained(self) -> None:
        self.write_notebook("00_good", "assert 1 + 1 == 2")
        self.write_notebook("01_wrong", "assert 1 + 1 == 3, 'arithmetic' + ' broke'")
        self.write_notebook("02_crashes", "import os; os._exit(3)")
        self.write_notebook("03_skipped", "#| notest\nassert False")
        self.write_notebook("04_trips_the_guard", "#export\nA = 1")
        self.assert_summary(False, "2 passed, 4 failed")
        self.assertIn("arithmetic broke", self.printed.getvalue())

    def test_deprecations_fail_only_in_library_source(self) -> None:
        warn = "import warnings\nwarnings.warn('obsolete API', DeprecationWarning)"
        # stacklevel=2 attributes the warning to blocks/core/utils.py, which iterates it.
        call_library = """
import contextlib, warnings
from blocks.core.utils import uniqueify
def generate_items():
    warnings.warn("obsolete API", DeprecationWarning, stacklevel=2)
    yield 1
with contextlib.suppress(Exception):
    uniqueify(generate_items())
"""
        self.write_notebook("00_example", warn)
        self.write_module("01_exported", "exported", warn)
        self.write_notebook("02_package", call_library)
        self.assert_summary(False, "2 passed, 2 failed")
        self.assertIn("FAILED nbs/01_exported.ipynb", self.printed.getvalue())
        self.assertRegex(self.printed.getvalue(), r"utils.py:\d+: DeprecationWarning: obsolete API")

    def test_cells_share_a_namespace_and_report_errors(self) -> None:
        path = self.write_notebook("00_a", "row_count = 41", "raise ValueError(row_count + 1)")
        [result] = run_all({"cells": partial(run_cells, path)}, 1)
        self.assertFalse(result.passed)
        self.assertIn("ValueError: 42", result.output)

    def test_notebooks_start_workers_and_share_no_state(self) -> None:
        code = """
import multiprocessing, sys
assert not hasattr(sys, "mark")
sys.mark = True
for method in multiprocessing.get_all_start_methods():
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]
"""
        self.write_notebook("00_a", code)
        self.write_notebook("01_b", code)
        self.assert_summary(True, "3 passed, 0 failed")

    @unittest.skipUnless(shutil.which("git"), "needs git")
    def test_a_file_left_in_the_tree_is_a_failure(self) -> None:
        subprocess.run(["git", "init", "-q"], cwd=self.root, check=True)
        self.write_notebook("00_a", "open('output.txt', 'w').close()")
        self.assert_summary(False, "2 passed, 1 failed")
        self.assertIn("nbs/output.txt", self.printed.getvalue())

    def test_a_jupyter_kernel_runs_hidden_cells_in_the_notebooks_directory(self) -> None:
        here = "import multiprocessing, os\nassert os.listdir() == ['00_a.ipynb']"
        path = self.write_notebook("00_a", here, "#| hide\n{}[multiprocessing.get_start_method()]")
        [result] = run_all({"kernel": partial(run_in_kernel, path, "spawn")}, 1)
        self.assertFalse(result.passed)
        self.assertRegex(result.output, "KeyError.*'spawn'")

    def test_a_job_that_hangs_is_stopped(self) -> None:
        [result] = run_all({"sleeper": partial(time.sleep, 60)}, 1, timeout=0.1)
        self.assertFalse(result.passed)
        self.assertIn("Stopped after", result.output)

    def test_stored_outputs_are_small_and_anonymous(self) -> None:
        path = self.write_notebook(
            "00_a",
            "import os, sys, tempfile\nprint(os.getcwd(), tempfile.mkdtemp())",
            "print('progress', file=sys.stderr)",
            "#| hide\nprint('a long check')",
            "from PIL import Image\nImage.effect_noise((2000, 500), 50).convert('RGB')",
        )
        [result] = run_all({"store": partial(store_outputs, path, self.root)}, 1)
        self.assertTrue(result.passed, result.output)
        text, noise, hidden, image = (cell["outputs"] for cell in notebooks.read(path)["cells"])
        self.assertEqual(text[0]["text"], [f"{Path('.')}{Path('/nbs')} /tmp\n"])
        self.assertEqual(noise + hidden, [])
        self.assertEqual(set(image[0]["data"]), {"text/plain", "image/jpeg"})
        self.assertLess(path.stat().st_size, 200_000)
