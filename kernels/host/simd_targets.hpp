// Highway compiles each simd_*.cpp once for every instruction set, and picks one at the first call.
#pragma once

// The code keeps vectors in arrays, which those of no fixed size cannot be in.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

// Defines the function of simd.hpp that calls the chosen instruction set's function of the same name.
#define ETSIM_DISPATCH(Result, name, parameters, arguments) \
  HWY_EXPORT(name);                                         \
  Result name parameters { return HWY_DYNAMIC_DISPATCH(name) arguments; }
