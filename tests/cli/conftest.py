import subprocess

import pytest


@pytest.fixture
def relu_plugin(assay):
    """Builds the C example, with a statement put after its loop."""

    def build(statement="", name="relu"):
        source = (assay.source / "examples/c_plugin/my_relu.c").read_text()
        loop_end = "y[i] = x[i] < 0 ? 0 : x[i];"
        assert loop_end in source
        path = assay.folder / f"{name}.so"
        compiler = ["cc", "-shared", "-fPIC", f"-I{assay.source}/framework/plugin", "-xc", "-"]
        text = source.replace(loop_end, loop_end + statement)
        subprocess.run([*compiler, "-o", path], input=text, text=True, check=True)
        return path

    return build


@pytest.fixture
def relus(assay):
    """The arguments that select kernels of plugins/relus.c, and cases of these sizes."""

    def select(kernels, *sizes):
        cases = [word for size in sizes for word in ("--case", f"relu f32:{size} fill=positive")]
        return ["--plugin", str(assay.plugin("relus")), "--kernel", kernels, *cases]

    return select
