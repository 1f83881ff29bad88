"""Where beta * x is exact, the bound of a softmax does not grow with x."""


def test_precommit_rejects_only_the_forms_that_add_to_the_maximum(assay):
    selection = ("--plugin", assay.plugin("shifted"), "--generate", 50)
    results = assay.results("validate", *selection, "--shrink", 0, status=1)
    failed = {result["kernel"] for result in results if result["status"] == "fail"}
    assert failed == {"log_sum_exp", "log_log_sum_exp"}
    large = {
        r["kernel"]: r["status"] for r in results if "f32:1x2=100000000,100000000" in r["case"]
    }
    assert large == {
        "shift_first": "pass",
        "log_shift_first": "pass",
        "fused_shift": "pass",
        "log_sum_exp": "fail",
        "log_log_sum_exp": "fail",
    }


def test_only_a_product_that_is_rounded_widens_the_bound(assay):
    def check(beta, status):
        case = f"log_softmax f32:2=1000001,1000001 beta={beta} expect=-0.7,-0.7"
        assay("validate", "--case", case, "--backend", "reference", status=status)

    for exact in (1, -2, 12):
        check(exact, status=1)
    for rounded in (0.3, 1025):
        check(rounded, status=0)
