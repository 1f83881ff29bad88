find_package(GTest REQUIRED)

assay_library(validation FOLDERS fuzzing suggestion tailoring)
target_link_libraries(assay_validation PUBLIC assay_datasets PRIVATE GTest::gtest)
