"""The probes that find a CUDA device's ceilings, and the shares that assay bench takes of those."""

import re
import subprocess

import pytest

LANE_PRODUCTS = {"f32": 1, "f16x2": 2, "bf16x2": 2, "s32": 4}


def write_probes(assay, capability):
    """Leaves NAME.ptx for each probe that suits such a GPU, and gives the sizes of their steps."""
    ceilings = assay.source / "benchmark" / "ceilings"
    sources = ["tests/cuda/write_probes.c", ceilings / "cuda_ptx.c", ceilings / "gpu_probes.c"]
    writer = assay.folder / "write_probes"
    command = ["cc", f"-I{ceilings}", "-Iframework/plugin", *sources, "-o", writer]
    subprocess.run(command, cwd=assay.source, check=True)
    rows = subprocess.check_output([writer, str(capability)], cwd=assay.folder, text=True)
    return {name: int(size) for name, size in map(str.split, rows.splitlines())}


def work_of_one_thread(line):
    """The bytes or operations of an instruction."""
    if re.match(r"(ld|st)\.global\.v4", line):
        return 16
    if lanes := re.match(r"(?:fma\.rn|dp4a\.s32)\.(\w+)", line):
        return 2 * LANE_PRODUCTS[lanes[1]]
    if shape := re.match(r"(wg)?mma.*\.m(\d+)n(\d+)k(\d+)", line):
        threads = 128 if shape[1] else 32
        return 2 * int(shape[2]) * int(shape[3]) * int(shape[4]) // threads
    return 0


def test_each_probe_does_the_work_that_it_is_credited_with(assay):
    step_sizes = write_probes(assay, 90)
    assert len(step_sizes) == 19
    for name, step_size in step_sizes.items():
        lines = (assay.folder / f"{name}.ptx").read_text().splitlines()
        assert sum(map(work_of_one_thread, lines)) == step_size, name


@pytest.mark.parametrize(
    ("capability", "target", "kinds"),
    [
        (75, "sm_75", {"lanes"}),
        (86, "sm_86", {"lanes", "mma"}),
        (90, "sm_90a", {"lanes", "mma", "wgmma"}),
    ],
)
def test_a_gpu_gets_the_probes_that_compile_for_it(assay, cuda_compiler, capability, target, kinds):
    names = write_probes(assay, capability)
    assert {name.split("_")[-1] for name in names} & {"lanes", "mma", "wgmma"} == kinds
    for name in names:
        command = [cuda_compiler, "-cubin", f"-arch={target}", f"{name}.ptx"]
        done = subprocess.run(command, cwd=assay.folder, capture_output=True, text=True)
        # It also says so if it must serialize wgmma, which would lower the ceiling.
        assert (done.returncode, done.stdout + done.stderr) == (0, ""), name


def bench(assay, *arguments):
    [result] = assay.results("bench", *arguments, "--repetitions", 10)
    devices = assay.read("results.json")["context"]["devices"]
    ceilings = {each["name"]: each for device in devices for each in device.get("ceilings", [])}
    print(result, *ceilings.values(), sep="\n")
    return result, ceilings


# Other tests may share the GPU, so the shares are only held within wide limits.


def test_a_large_relu_has_a_share_of_the_memory(assay, native_kernels):
    kernel = [*native_kernels, "--kernel", "relu_float4_where_aligned"]
    result, _ = bench(assay, "--case", "relu f32:33554432", "--cold", *kernel)
    assert result["limit"] == "memory"
    assert 0.05 < result["roofline_share"] < 2


def test_a_product_in_f16_has_a_share_of_the_tensor_cores(assay, gpu, triton_kernels):
    if gpu.capability_major not in (8, 9, 12):
        pytest.skip("needs a GPU whose tensor cores have a probe")
    kernel = [*triton_kernels, "--kernel", "matmul_f16"]
    result, ceilings = bench(assay, "--case", "matmul f16:2048x2048 f16:2048x2048", *kernel)
    assert result["limit"] == "f16 matrix"
    assert ceilings["f16 matrix"]["flops_per_second"] > ceilings["f32"]["flops_per_second"]
    assert 0.005 < result["roofline_share"] < 1
