"""The peers that have been built have the faults that docs/peers.md lists, and no others."""

import platform
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PAGE = (SOURCE / "docs" / "peers.md").read_text()
KNOWN = SOURCE / "benchmark" / "peers" / "known.txt"
# Each backend, with its library and what it runs on.
PEERS = re.findall(r"^\| `(\w+)` \| (.+?) \| (the host|aarch64|OpenCL) \|", PAGE, re.MULTILINE)
HOSTS = frozenset({"AVX2", "AVX-512"})


class Fault(NamedTuple):
    peer: str
    case: str
    gives: str
    # The kinds of host that show it, or the emulated core. Neither, if any host does.
    hosts: frozenset[str] = frozenset()
    core: str = ""


def listed_faults():
    for peer, library, runs_on in PEERS:
        section = PAGE.split(f"\n## {library}\n")[1].split("\n## ")[0]
        table = section.partition("| Fault | Minimal case | Gives | Only on |\n")[2]
        for row in table.split("\n\n")[0].splitlines()[1:]:
            _, case, gives, only_on = (cell.strip(" `") for cell in row.strip("|").split("|"))
            places = frozenset(only_on.replace(",", " ").split())
            if runs_on == "aarch64":
                for core in places - HOSTS if places else ["Arm"]:
                    yield Fault(peer, case, gives, core=core.replace("Arm", "neoverse-n1"))
            elif not places or places & HOSTS:
                yield Fault(peer, case, gives, hosts=places & HOSTS)


def need_peer(assay, peer):
    if not any(assay.build.glob(f"lib/assay/*/peers/{peer}.so")):
        pytest.skip(f"{peer} is not built: run scripts/peers {peer}")


def kind_of_host():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if "avx512_vnni" in flags and "amx_tile" not in flags:
        return "AVX-512"
    if "avx2" in flags and not flags & {"avx512f", "avx_vnni"}:
        return "AVX2"
    return None


def options_for(assay, fault):
    if fault.core:
        assay.need_core(fault.core)
        return ["--cpu", fault.core]
    if fault.hosts and kind_of_host() not in fault.hosts:
        pytest.skip("the peer's faulty kernel is one for another kind of core")
    return []


@pytest.mark.parametrize("peer", [peer for peer, _, _ in PEERS])
def test_smoke_fails_only_as_is_known(assay, peer):
    need_peer(assay, peer)
    assay("validate", "--suite", "smoke", "--backend", peer, "--threads", 1, "--known", KNOWN)


@pytest.mark.parametrize("fault", listed_faults(), ids=lambda fault: f"{fault.peer}: {fault.case}")
def test_a_minimal_case_fails_as_the_page_says(assay, fault):
    need_peer(assay, fault.peer)
    options = ["--backend", fault.peer, "--threads", 1, "--shrink", 0, "--suggest", 0]
    options += options_for(assay, fault)
    results = assay.results("validate", "--case", fault.case, *options, status=1)
    seen = fault.gives.partition(" for ")[0]
    expected = seen if seen.startswith("SIG") else f"got {seen},"
    if seen == "garbage":
        expected = "got "
    messages = [result.get("message", "").replace("-nan", "nan") for result in results]
    assert any(expected in message for message in messages), messages


@pytest.mark.parametrize("bias", ["nan", "inf"])
def test_a_bias_that_causality_hides_may_reach_ggmls_output(assay, bias):
    """It has one mask, which is the sum of the given and the causal one."""
    need_peer(assay, "ggml")
    operands = f"f16:1x1x1x1=1 f16:1x1x2x1=1,1 f16:1x1x2x1=1,2 f16:1x2=0,{bias}"
    case = f"masked_attention {operands} causal=true offset=0"
    assay("validate", "--case", case, "--backend", "ggml", "--threads", 1)


def test_each_known_failure_has_a_minimal_case():
    listed = {f"{fault.peer}/{fault.case.split()[0]}" for fault in listed_faults()}
    lines = KNOWN.read_text().splitlines()
    entries = [line for line in lines if line and not line.startswith(("#", "pytorch/"))]
    kernels = {re.sub(r"(_indirect|_winograd)?_[^_]+$", "", entry.split()[0]) for entry in entries}
    unlisted = {kernel for kernel in kernels if not any(fnmatch(name, kernel) for name in listed)}
    assert kernels
    assert not unlisted


def test_the_page_has_each_contract_and_no_peer_has_slack():
    sources = "".join(path.read_text() for path in KNOWN.parent.glob("*/*.cpp"))
    contracts = re.findall(r'"([a-z.]+=[^"]+)"', sources)
    assert contracts
    assert not [contract for contract in contracts if f"`{contract}`" not in PAGE]
    assert "slack" not in sources


def test_the_page_has_every_peer_that_the_script_builds():
    names = re.search(r"^all=\((.*)\)$", (SOURCE / "scripts" / "peers").read_text(), re.MULTILINE)
    assert sorted(peer for peer, _, _ in PEERS) == sorted(names[1].split())


def test_a_peer_whose_root_is_missing_is_left_out_of_the_build(tmp_path):
    stale = tmp_path / "lib" / "assay" / platform.machine() / "peers" / "xnnpack.so"
    stale.parent.mkdir(parents=True)
    stale.write_text("built on an earlier version")
    settings = ["WORKER_SIDE_ONLY=ON", "OPENCL=OFF", "NEON=OFF", "PEERS=xnnpack"]
    command = ["cmake", "-GNinja", "-S", SOURCE, "-B", tmp_path]
    command += [f"-DASSAY_{setting}" for setting in settings]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "run scripts/peers xnnpack" in done.stderr
    assert not stale.exists()
