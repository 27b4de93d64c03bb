// The argument blocks of the dense products. The host cuts the work, which would take a hart too long.
// Shared by host and device code, so it needs no standard library.
#pragma once

#include "kernels/tensor.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

namespace etsim::kernels {

// Matrices of dense rows: the weights, x or the result. A row of x is a column of the product.
struct Matrices {
  uint64_t data;
  uint64_t row_bytes;
  uint64_t matrix_bytes[2];  // along the third and the fourth dimension
};

struct Factor {
  Matrices matrices;
  uint32_t rows;
  uint32_t block_rows;
  uint32_t blocks;     // in one matrix
  uint32_t shared[2];  // by how many of the result's matrices, along the third and the fourth dimension
  uint32_t packed;     // where the matrix engine's copy of a block lies in the L2 scratchpad
};

// A block of the result is a block of the weights' rows times a block of x's.
struct ProductArguments {
  Factor weights;
  Factor x;
  Matrices result;
  uint32_t depth;
  uint32_t matrices_across;  // of the result, along its third dimension
  uint32_t blocks;           // of the whole result
  uint8_t lead_steps;        // in registers, how many lines of each row of weights are prefetched
  uint8_t depth_halvings;    // on the matrix engine, 2 to this power minions share the depth of a tile
  uint8_t x_is_turned;       // the engine needs one factor transposed: x, or else the weights
  uint8_t weight_type;
};

// A tile of the matrix engine is 16 rows of one cache line.
inline constexpr uint32_t kEngineTileRows = 16;
inline constexpr uint32_t kEngineTileBytes = kEngineTileRows * 64;

// The L2 scratchpad holds a tile for each minion, a float for each row of a block of x, and the blocks.
inline constexpr uint32_t kEngineScalesOffset = 32 * kEngineTileBytes;
inline constexpr uint32_t kEngineMostBlockRows = 4096;
inline constexpr uint32_t kEngineBlocksOffset = kEngineScalesOffset + kEngineMostBlockRows * sizeof(float);
inline constexpr uint32_t kEngineScratchpadBytes = (2048 - 132) << 10;  // up to the harts' stacks

// The largest block that the register kernel can hold.
inline constexpr uint32_t kRegisterBlockRows = 8;
inline constexpr uint32_t kRegisterBlockColumns = 2;

}  // namespace etsim::kernels

#pragma GCC diagnostic pop
