"""The smoke suite in the GPU form of the kernels, which a CPU driver would not choose."""


def smoke(assay, form):
    # A new op may have no kernels yet.
    kernels = assay("list", "kernels", "--backend", "opencl").stdout.splitlines()[1:]
    ops = ",".join({row.split()[2] for row in kernels})
    selection = ("--suite", "smoke", "--op", ops, "--backend", "opencl", "--require-supported")
    defaults = ("--tuning", "defaults")  # each other tile would cost a compile
    results = assay.results("validate", *selection, *defaults, env={"ASSAY_OPENCL_FORM": form})
    return [result for result in results if result["status"] == "pass"]


def coverage(results):
    return {(result["op"], result["dtype"]) for result in results if not result.get("vacuous")}


def test_the_gpu_form_passes_all_that_the_cpu_form_does(assay):
    cpu, gpu = smoke(assay, "cpu"), smoke(assay, "gpu")
    assert coverage(cpu) - coverage(gpu) == set()

    # Each of these kernels declines in the other form.
    by_form = {"matmul_panels", "matmul_tiled"}
    assert {result["kernel"] for result in cpu} & by_form == {"matmul_panels"}
    assert {result["kernel"] for result in gpu} & by_form == {"matmul_tiled"}
