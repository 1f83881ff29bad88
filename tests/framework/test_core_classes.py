"""Where a worker runs. Two of this machine's cores pass for a little and a big one."""

import os
import platform
import shlex
import shutil
from pathlib import Path

import pytest

CASE = ["--case", "relu f32:300 fill=uniform"]
QUICK = ["--ceilings", "none", "--repetitions", 2]
CORES = sorted(os.sched_getaffinity(0))
LITTLE, BIG = CORES[0], CORES[-1]
FIRST_NAME = f"{platform.machine()} implementer 0x41 part 0xd05"
BIG_NAME = f"{platform.machine()} implementer 0x41 part 0xd0b"
# Of the kernel's software events, which every machine has.
SOFTWARE, NANOSECONDS, NOTHING = 1, "event=0x1", "event=0x9"

pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def launched(assay, *words):
    worker = assay.build / "lib/assay" / platform.machine() / "assay-worker"
    return ["--launcher", shlex.join(map(str, words)), "--worker", worker]


@pytest.fixture
def board(assay, with_mounts):
    """Gives the options for a worker on some of the two cores."""
    files = {"proc/cpuinfo": ""}
    for core, part, capacity, cache, cycles, instructions in (
        (LITTLE, "0xd05", 400, "128K", NOTHING, NANOSECONDS),
        (BIG, "0xd0b", 1024, "512K", NANOSECONDS, NOTHING),
    ):
        folder = f"sys/devices/system/cpu/cpu{core}"
        pmu = f"sys/bus/event_source/devices/armv8_{part}"
        fields = f"processor\t: {core}\nCPU implementer\t: 0x41\nCPU part\t: {part}\n\n"
        files["proc/cpuinfo"] += fields
        files |= {
            f"{folder}/cpu_capacity": capacity,
            f"{folder}/cache/index0/size": cache,
            f"{folder}/cache/index0/level": 1,
            f"{folder}/cache/index0/shared_cpu_list": core,
            f"{pmu}/cpus": core,
            f"{pmu}/type": SOFTWARE,
            f"{pmu}/events/cpu_cycles": cycles,
            f"{pmu}/events/inst_retired": instructions,
        }
    for name, text in files.items():
        (assay.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (assay.folder / name).write_text(f"{text}\n")

    def options(*cores, mounts=("proc/cpuinfo", "sys")):
        binds = [("mount", "--bind", assay.folder / name, f"/{name}") for name in mounts]
        return launched(assay, *with_mounts(*binds), "taskset", "-c", ",".join(map(str, cores)))

    return options


def whereabouts(assay, *arguments):
    """For each timing, the cores allowed in prepare and in the last run."""
    log = assay.folder / "whereabouts"
    log.write_text("")
    selection = [*CASE, *CASE[:1], "relu f32:400", "--plugin", assay.plugin("whereabouts")]
    assay("bench", *selection, *QUICK, *arguments, env={"WHEREABOUTS": str(log)})
    halves = [line.split("/") for line in log.read_text().splitlines()]
    return [[{int(core) for core in half.split()} for half in line] for line in halves]


def against(assay):
    old = shutil.copy(assay.plugin("whereabouts"), assay.folder / "old.so")
    return ["--against", old, "--threshold", 1000]


@pytest.mark.parametrize("cores", [[LITTLE], [BIG], [LITTLE, BIG]])
def test_two_builds_share_an_allowed_core_behind_a_launcher(assay, cores):
    # As with ssh, the worker is not the process that assay starts.
    allowed = ",".join(map(str, cores))
    launcher = launched(assay, "sh", "-c", f'taskset -c {allowed} "$@"; exit', "sh")
    timings = whereabouts(assay, *against(assay), *launcher)
    assert len(timings) >= 4
    for (_, old), (_, new) in zip(timings[::2], timings[1::2], strict=True):
        assert old == new
        assert len(old) == 1
        assert old <= set(cores)


def test_threads_keep_to_the_fastest_cores_that_hold_them(assay, board):
    both = board(LITTLE, BIG)
    assert whereabouts(assay, *both) == [[{BIG}, {BIG}]] * 2
    assert whereabouts(assay, *both, "--threads", 2) == [[{LITTLE, BIG}, {LITTLE, BIG}]] * 2
    assert whereabouts(assay, *board(LITTLE)) == [[{LITTLE}, {LITTLE}]] * 2
    assert {frozenset(run) for _, run in whereabouts(assay, *against(assay), *both)} == {
        frozenset([BIG])
    }


def test_each_class_is_a_device_with_ceilings_of_its_own(assay, board):
    def device(name, *options):
        selection = [*CASE, "--plugin", assay.plugin("whereabouts"), "--repetitions", 20]
        assay("bench", *selection, *options, "--json", name)
        [described] = assay.read(name)["context"]["devices"]
        [first_level] = [each for each in described["ceilings"] if each["name"] == "L1"]
        return described["name"], described["cache_bytes"] >> 10, first_level["working_set"] >> 10

    assert device("little.json", *board(LITTLE)) == (f"{FIRST_NAME} (little cores)", 128, 128)
    assert device("big.json", *board(BIG)) == (f"{BIG_NAME} (big cores)", 512, 512)
    mixed = f"{BIG_NAME} (1 big + 1 little cores)"
    assert device("both.json", *board(LITTLE, BIG), "--threads", 2) == (mixed, 512, 640)
    kept = (assay.folder / "assay-cache/ceilings.tsv").read_text().splitlines()
    assert len([line for line in kept if "| f32\t" in line]) == 3
    compared = assay("compare", "little.json", "big.json", "--threshold", 100000)
    assert "different devices" in compared.stdout + compared.stderr


def test_a_tuning_holds_for_its_class_and_one_without_a_class_for_all(assay, board):
    selection = [*CASE, "--plugin", assay.plugin("timed"), "--kernel", "tunable"]

    def tuning(*cores):
        return assay.results("bench", *selection, *QUICK, *board(*cores))[0].get("tuning")

    untuned = tuning(BIG)
    assay("tune", *selection, *board(LITTLE))
    tuned = tuning(LITTLE)
    assert tuned != untuned
    assert tuning(BIG) == tuning(LITTLE, BIG) == untuned

    with (assay.folder / "assay-cache/tuning.tsv").open("a") as cache:
        cache.write(f"{FIRST_NAME} | timed/tunable | f32:256+\tfactor=3 pace=40\n")
    assert tuning(BIG) == tuning(LITTLE, BIG) == {"factor": 3, "pace": 40}
    assert tuning(LITTLE) == tuned


def test_an_opencl_device_on_some_classes_says_which(assay, board):
    def listing(*cores):
        # PoCL needs the true description of the cores, so only their PMUs tell them apart.
        options = board(*cores, mounts=["sys/bus"])
        lines = assay("list", "devices", *options).stdout.splitlines()
        return next(line for line in lines if "PoCL" in line)

    assert "cores)" in listing(LITTLE)
    assert "cores)" not in listing(*CORES)


def test_every_class_is_counted(assay, board):
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    is_filtered = "Seccomp:\t2" in Path("/proc/self/status").read_text()
    if not paranoia.exists() or is_filtered:
        pytest.skip("this system may have no perf events")
    if int(paranoia.read_text()) > 2 and "--map-root-user" in board(BIG)[1]:
        pytest.skip("perf_event_paranoid forbids perf events")

    def counted(*cores):
        selection = [*CASE, "--plugin", assay.plugin("whereabouts"), "--threads", 2]
        [result] = assay.results("bench", *selection, *QUICK, *board(*cores))
        return {name for name in ("cycles", "instructions") if result.get(name)}

    assert counted(LITTLE, BIG) == {"cycles", "instructions"}
    assert counted(BIG) == {"cycles"}
    (assay.folder / "sys/bus/event_source/devices/armv8_0xd05/type").write_text("99999\n")
    assert counted(LITTLE, BIG) == set()
