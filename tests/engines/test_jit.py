import subprocess
import sys


def test_a_cached_kernel_notices_an_edit_to_one_that_it_calls(tmp_path):
    header = "from sapwood.engines.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import step\n@kernel\ndef twice(x): return step(step(x))\n"
        "print(twice(0), len(twice.stats.cache_hits))"
    )

    def run():
        return subprocess.check_output([sys.executable, "-B", "outer.py"], cwd=tmp_path, text=True).split()

    (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef step(x): return x + 1")
    assert run() == ["2", "0"]
    assert run() == ["2", "1"]
    (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef step(x): return x + 10")
    assert run() == ["20", "0"]
