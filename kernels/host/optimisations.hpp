// What the benchmark turns off, one at a time, to measure it. No operation may be running meanwhile.
#pragma once

namespace etsim::kernels::host {

struct Optimisations {
  bool cascading_tails = true;  // off: what the widest vector leaves of a reduction goes element by element
  bool column_blocks = true;    // off: GET_ROWS gives a thread whole rows
  bool flattened_rows = true;   // off: CONCAT gives a thread whole matrices
  bool product_tiles = true;    // off: one dot product at a time
  bool weight_prefetch = true;
};

inline Optimisations optimisations;

}  // namespace etsim::kernels::host
