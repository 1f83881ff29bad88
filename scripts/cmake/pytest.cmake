# The tests that use assay as a user does need Debian's Python, for its packages. It is not looked
# for, since scripts/run configures the build before scripts/test installs it.
set(ASSAY_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the tests")

# assay_pytest(NAME FILE): a file of pytest's tests as one CTest test.
function(assay_pytest name file)
  # -r prints the reasons of skips, for scripts/list_skips.py.
  add_test(NAME ${name}
    COMMAND ${ASSAY_PYTHON} -B -m pytest -q -rfEs --color=no -p no:cacheprovider ${file})
  # Only pytest's last line counts: a failure's output may hold anything.
  set(all_skipped "\n[0-9]+ skipped(, [0-9]+ warnings?)? in [^\n]*\n$")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT ASSAY_BUILD=${PROJECT_BINARY_DIR} SKIP_REGULAR_EXPRESSION "${all_skipped}")
endfunction()
