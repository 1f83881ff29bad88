// Elementary functions as fast libraries compute them, and kernels that map them.
#pragma once

#include "tests/score/score.h"

namespace score::contracts {

using Function = std::function<float(float)>;

Run mapping(const Function& function);
Run mapping_pairs(const std::function<float(float, float)>& function);

// 2^n times a Taylor polynomial, where n goes straight into the exponent's bits. It is for x from
// -87 to 88, and within 2 ulp at degree 7.
float unguarded_exp(float x, int degree);
// At degree 4, for any x. Within 670 ulp.
float quartic_exp(float x);
// An estimate from the bits, and two of Newton's steps. Within 80 ulp.
float newton_rsqrt(float x);

// What a table or a hardware estimate gives for this true value: it is up to `ulps` away.
float estimated(float value, int ulps);
Function estimated_exp(int ulps);
Function estimated_rsqrt(int ulps);

float exact_exp(float x);
float exact_rsqrt(float x);

}  // namespace score::contracts
