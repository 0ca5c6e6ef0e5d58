"""Each way to install goldref runs a model outside the checkout. Those that compile it build the last commit."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile

import pytest

from support import BUILD, ROOT

pytestmark = pytest.mark.packaging

CLASSIFY = """
import goldref, numpy
assert "site-packages" in goldref.__file__
image = numpy.zeros((1, 1, 12, 12), "f")
image[0, 0, 2:9, 5] = image[0, 0, 3, 4] = image[0, 0, 8, 4:7] = 1
print("digit", goldref.Session("examples/digits/model.onnx").run(None, {"image": image})[0].argmax())
"""


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # With the same paths relative to their sources, pip's two builds share their objects.
    environment |= {
        "CCACHE_BASEDIR": tempfile.gettempdir(),
        "CCACHE_NOHASHDIR": "1",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_GENERATOR": "Ninja",
        "SKBUILD_BUILD_DIR": "build",
    }

    def call(*line, **variables):
        result = subprocess.run(line, cwd=tmp_path, env=environment | variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout

    return call


@pytest.fixture
def prefix(shell, tmp_path):
    """Where a CPack archive is unpacked."""
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "archive")
    (archive,) = tmp_path.glob("archive/*.tar.gz")
    with tarfile.open(archive) as contents:
        (top,) = {name.split("/")[0] for name in contents.getnames()}
    shell("tar", "-xf", archive)
    return tmp_path / top


def check_python_package(shell, requirement):
    shell(sys.executable, "-m", "venv", "venv")
    shell("venv/bin/pip", "install", requirement)
    assert shell("venv/bin/python", "-c", CLASSIFY) == "digit 1\n"
    assert "1 passed" in shell("venv/bin/goldref", "test", "examples/digits")


def check_cmake_project(shell, *definitions):
    shell("cmake", "-S", "examples/cpp", "-B", "build", *definitions)
    shell("cmake", "--build", "build", "--target", "classify")
    assert shell("build/classify").endswith("digit 1\n")


def test_wheel(shell, tmp_path):
    shell("git", "clone", ROOT, "source")
    shell(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", "./source")
    check_python_package(shell, *tmp_path.glob("wheels/goldref-*.whl"))


def test_pip_from_git(shell):
    check_python_package(shell, f"git+{ROOT.as_uri()}")


def test_archive(shell, prefix):
    assert "1 passed" in shell(prefix / "bin/goldref", "test", "examples/digits")


def test_find_package(shell, prefix):
    check_cmake_project(shell, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content(shell):
    check_cmake_project(shell, f"-DGOLDREF_GIT_URL={ROOT.as_uri()}", "-DCMAKE_BUILD_TYPE=Release")


def test_pkg_config(shell, prefix):
    (description,) = prefix.rglob("goldref.pc")
    flags = shell("pkg-config", "--cflags", "--libs", "goldref", PKG_CONFIG_PATH=str(description.parent)).split()
    shell("cc", "-std=c99", "-pedantic-errors", "examples/c/classify.c", "-o", "classify", *flags)
    assert shell("./classify") == "digit 1\n"
