"""Projects outside the checkout, against the packages and the bundle."""

import os
import re
import shutil
import subprocess


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def is_available(package):
    versions = run("env", "LC_ALL=C", "apt-cache", "policy", package, cwd="/")
    return bool(re.search(r"Candidate: \d", versions))


def test_the_examples_build_and_pass_against_the_deb(assay, tmp_path):
    run("cpack", "--config", assay.build / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    assert len(list(tmp_path.glob("assay*.tar.gz"))) == 1
    [deb] = tmp_path.glob("assay*.deb")
    assert "libfmt" in run("dpkg-deb", "--field", deb, "Depends", cwd=tmp_path)
    recommended = run("dpkg-deb", "--field", deb, "Recommends", cwd=tmp_path).strip().split(", ")
    assert [name for name in recommended if not is_available(name)] == []
    assert ("oclgrind" in recommended) == is_available("oclgrind")
    # Unpacked away from /usr, the tree has also been moved.
    run("dpkg-deb", "--extract", deb, "root", cwd=tmp_path)
    prefix = tmp_path / "root/usr"
    shutil.copytree(prefix / "share/doc/assay/examples", tmp_path / "examples")

    run("cmake", "-GNinja", "-Sexamples", "-Bout", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    declared = (tmp_path / "examples/CMakeLists.txt").read_text().count("add_test(")
    if not (shutil.which("nvcc") and shutil.which("nvidia-smi")):
        declared -= 1  # the CUDA example's
    assert f"0 tests failed out of {declared}\n" in run(
        "ctest", "--test-dir", "out", "--output-on-failure", cwd=tmp_path
    )

    search = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"}
    flags = run("pkg-config", "--cflags", "assay", cwd=tmp_path, env=search).split()
    run("cc", "-shared", "-fPIC", *flags, "examples/c_plugin/my_relu.c", "-o", "a.so", cwd=tmp_path)
    run(prefix / "bin/assay", "validate", "--suite", "smoke", "--plugin", "a.so", cwd=tmp_path)


def test_the_bundle_is_small_and_runs_elsewhere(assay, tmp_path):
    run(assay.source / "scripts/bundle", "--no-build", "made", cwd=tmp_path)
    bundle = (tmp_path / "made").rename(tmp_path / "moved")
    files = [path for path in bundle.rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < 50 * 2**20
    assert re.search(
        f"libfmt.* => {re.escape(str(bundle))}/", run("ldd", bundle / "bin/assay", cwd=tmp_path)
    )
    selection = ("--suite", "smoke", "--op", "relu", "--backend", "neon,opencl")
    run(bundle / "bin/assay", "validate", *selection, "--require-supported", cwd=tmp_path)
