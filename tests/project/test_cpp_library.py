"""The installed C++ package builds the manual's example, which shares models with Python."""

import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import supportmeasure as smm

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "cpp.md").read_text()

# Prints a model's decisions and labels for the points on standard input.
PREDICTOR = """
#include <supportmeasure/supportmeasure.hpp>
#include <iostream>
#include <iterator>
int main(int, char** argv) {
  const std::vector<double> values(std::istream_iterator<double>(std::cin), {});
  const auto x = smm::points({values.data(), smm::Index(values.size() / 2), 2});
  const auto model = smm::Model::load(argv[1]);
  const smm::Matrix decisions = model.decision_function(x);
  const std::vector<double> labels = model.predict(x);
  std::cout.precision(17);
  for (smm::Index i = 0; i < x.size(); ++i)
    std::cout << decisions(i, 0) << ' ' << labels[i] << '\\n';
}
"""


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL).group(1)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cmake(*arguments):
    return run(Path(sysconfig.get_path("scripts")) / "cmake", *arguments)


def configure(source, prefix, build, *options):
    ninja = Path(sysconfig.get_path("scripts")) / "ninja"
    paths = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_MAKE_PROGRAM={ninja}"]
    cmake("-S", source, "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug", *paths, *options)


def write_project(folder, cmake_lists):
    (folder / "example.cpp").write_text(block("cpp"))
    (folder / "predictor.cpp").write_text(PREDICTOR)
    (folder / "CMakeLists.txt").write_text(
        cmake_lists + "add_executable(predictor predictor.cpp)\n"
        "target_link_libraries(predictor PRIVATE supportmeasure::supportmeasure)\n"
    )


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Built against the installed package, which is itself built through add_subdirectory."""
    parent, user = tmp_path_factory.mktemp("parent"), tmp_path_factory.mktemp("user")
    nested = f'add_subdirectory("{ROOT.as_posix()}" smm)'
    write_project(parent, re.sub(r"find_package\(.*\)", lambda _: nested, block("cmake")))
    configure(parent, sysconfig.get_path("purelib"), parent / "build")
    cmake("--build", parent / "build")
    cmake("--install", parent / "build", "--prefix", parent / "prefix")
    write_project(user, block("cmake"))
    configure(user, parent / "prefix", user / "build")
    cmake("--build", user / "build")
    return parent / "build", user / "build"


def in_cpp(programs, path, X):
    output = run(programs[1] / "predictor", path, input=" ".join(map(repr, X.ravel().tolist())))
    return np.loadtxt(output.splitlines()).T


def test_an_old_compiler_is_refused_at_once(tmp_path):
    compiler = tmp_path / "old-g++"
    compiler.write_text('#!/bin/sh\nexec c++ -U__GNUC__ -D__GNUC__=8 -U__clang__ -w "$@"\n')
    compiler.chmod(0o755)
    with pytest.raises(AssertionError, match=r"cannot be built with GNU 8(.|\n)*GCC\s+9"):
        configure(ROOT, "", tmp_path / "build", f"-DCMAKE_CXX_COMPILER={compiler}")


@pytest.mark.slow
def test_example_runs_and_python_loads_its_model(programs, tmp_path, rng):
    for build in programs:
        assert run(build / "example", cwd=tmp_path) == block("text")
    model = smm.load(tmp_path / "spread.smm")
    assert list(model.classes_) == ["narrow", "wide"]
    assert list(model.predict([rng.normal(size=(50, 2)) * s for s in (1, 2)])) == ["narrow", "wide"]
    X = rng.normal(size=(20, 2))
    decisions, _ = in_cpp(programs, tmp_path / "spread.smm", X)
    assert_allclose(model.decision_function(smm.points(X)), decisions, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("model", [smm.SMM(), smm.FlexSVM(), smm.OneClassSMM()], ids=repr)
def test_python_model_predicts_the_same_in_cpp(model, programs, tmp_path, rng):
    X, new = rng.normal(size=(2, 60, 2)) * [1, 100]
    model.fit(X, np.where(X[:, 0] > 0, 7, -3)).save(tmp_path / "model.smm")
    decisions, labels = in_cpp(programs, tmp_path / "model.smm", new)
    assert_allclose(decisions, model.decision_function(new), atol=1e-5)
    assert_allclose(labels, model.predict(new))
