assay_library(reference FOLDERS
  attention draws elementwise images movement norms products quantized reductions scans)
target_link_libraries(assay_reference PUBLIC assay_framework)
# These loops want vectors. Fusing their products changes no total, since a double holds the product
# of two floats exactly, and no `out=` is fitted from them.
set_property(SOURCE products/panel_product.cpp products/product_sums.cpp
  APPEND PROPERTY COMPILE_OPTIONS -O3 -ffp-contract=fast)
set_property(SOURCE scans/delta_rule.cpp APPEND PROPERTY COMPILE_OPTIONS -O3)
