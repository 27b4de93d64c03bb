// Each operation on the host, unfused. The tensors' addresses are host pointers, their shapes are legal and
// their row indices are in range. Denormal F16 values count as zero, as they do on the chip, except
// as the scales of nibbles.
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/host/threads.hpp"

namespace etsim::kernels::host {

// Attention does not read a position that is masked with -inf, and gives zeros where all are.
#define ETSIM_RUN(Name) void run(const Name##Arguments& arguments);
ETSIM_ARGUMENT_BLOCKS(ETSIM_RUN)

// GET_ROWS cuts each row into `count` blocks of `width` columns, the last of which also takes what is left.
struct ColumnBlocks {
  int64_t count;
  int64_t width;
};
ColumnBlocks column_blocks(int64_t rows, int64_t length, unsigned thread_count);

// The sum of the squares of all the terms that the product adds up. Rounding errors scale with this, also
// when the terms happen to cancel.
double energy_of_terms(const MulMatArguments& arguments);
double energy_of_terms(const MulMatIdArguments& arguments);
double energy_of_terms(const SumRowsArguments& arguments);
// The same for one element of the result, numbered through its rows.
double energy_of_terms(const MulMatArguments& arguments, int64_t element);
double energy_of_terms(const MulMatIdArguments& arguments, int64_t element);
double energy_of_terms(const SumRowsArguments& arguments, int64_t element);

// The like for one element of attention. It counts the queries' elements too, each by how far it moves the
// result, and the weights that are too small for F16.
double energy_of_terms(const FlashAttentionArguments& arguments, int64_t element);

// A bound, in radians, on the error of any of these angles when F32 computes it as a power of two.
double angle_error_bound(const RopeArguments& arguments);

}  // namespace etsim::kernels::host
