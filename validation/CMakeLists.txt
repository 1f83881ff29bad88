find_package(GTest REQUIRED)

assay_library(validation FOLDERS fuzzing)
target_link_libraries(assay_validation PUBLIC assay_datasets PRIVATE GTest::gtest)
