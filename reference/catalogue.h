#pragma once

#include "framework/op/catalogue.h"

namespace assay {

Catalogue built_in_ops();

}  // namespace assay
