"""The vector tests again, compiled for CPUs with fewer features than this one."""

import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding
import pytest

ROOT = Path(__file__).parents[2]
TESTS = ["runtime/test_simd.py", "runtime/test_permute.py", "runtime/test_maths.py", "grow/test_partition.py"]
needs_avx2 = pytest.mark.skipif(not llvmlite.binding.get_host_cpu_features().get("avx2"), reason="the CPU lacks AVX2")


@pytest.mark.parametrize(("cpu", "features"), [("generic", ""), pytest.param("x86-64", "+avx,+avx2", marks=needs_avx2)])
def test_vector_code_is_right_on_a_plainer_cpu(cpu, features):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(f"tests/{name}" for name in TESTS)]
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
