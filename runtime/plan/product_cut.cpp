#include "runtime/plan/product_cut.hpp"

#include <algorithm>
#include <vector>

#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

using kernels::kEngineTileBytes;
using kernels::kEngineTileRows;
using kernels::ProductArguments;

constexpr int64_t kMinions = soc::kMinionsPerShire;
constexpr int kMostHalvings = 5;
constexpr int64_t kLongRow = 1024;
constexpr int kLeadSteps = 2;

// Rough costs, read off the kernels' profiles. They decide only how a product is cut.
constexpr double kRowCycles = 32;  // of a multiplication, for each row of A
constexpr double kShortestStepCycles = 250;
constexpr double kStepOverheadCycles = 20;
constexpr double kTileCycles = 600;  // to start a tile and to store it
constexpr double kTurnCycles = 600;
constexpr double kHalvingCycles = 250;
constexpr double kBarrierCycles = 700;
constexpr double kBlockCycles = 500;
constexpr double kNarrowedRowCycles = 400;
constexpr double kNarrowedElementCycles = 3;
constexpr double kExpandedElementCycles = 2.5;
constexpr double kShireBytesPerCycleFromL3 = 35;
constexpr double kShireBytesPerCycleFromDram = 18;
constexpr double kDramBytesPerCycle = 125;
constexpr uint64_t kMostBytesKeptInL3 = 16 << 20;

int64_t divided_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

// The stride along a dimension of one element means nothing, and may be anything.
kernels::Matrices matrices_of(const Tensor& tensor) {
  return {0, tensor.ne[1] > 1 ? tensor.nb[1] : 0, {tensor.nb[2], tensor.nb[3]}};
}

kernels::Factor factor_of(const Tensor& tensor, const Tensor& result, int64_t block_rows) {
  kernels::Factor factor{};
  factor.matrices = matrices_of(tensor);
  factor.rows = tensor.ne[1];
  factor.block_rows = block_rows;
  factor.blocks = divided_up(tensor.ne[1], block_rows);
  factor.shared[0] = result.ne[2] / tensor.ne[2];
  factor.shared[1] = result.ne[3] / tensor.ne[3];
  return factor;
}

ProductArguments cut(const Product& product, int64_t weight_rows, int64_t x_rows) {
  ProductArguments arguments{};
  arguments.weights = factor_of(product.weights, product.result, weight_rows);
  arguments.x = factor_of(product.x, product.result, x_rows);

  arguments.result = matrices_of(product.result);
  arguments.depth = product.x.ne[0];
  arguments.weight_type = static_cast<uint8_t>(product.weights.type);
  arguments.matrices_across = product.result.ne[2];
  arguments.blocks =
      arguments.weights.blocks * arguments.x.blocks * product.result.ne[2] * product.result.ne[3];
  return arguments;
}

// In tiles: the smallest size for each number of blocks.
std::vector<int64_t> block_sizes(int64_t rows) {
  const int64_t tiles = divided_up(rows, kEngineTileRows);
  std::vector<int64_t> sizes;
  for (int64_t size = 1; size <= std::min<int64_t>(tiles, kernels::kEngineMostBlockRows / kEngineTileRows);
       ++size) {
    if (size == 1 || divided_up(tiles, size) < divided_up(tiles, size - 1)) sizes.push_back(size);
  }
  return sizes;
}

class EnginePlanner {
 public:
  EnginePlanner(const Product& product, EngineElement element, int64_t shires)
      : product_(product),
        shires_(shires),
        narrows_x_(element == EngineElement::f16),
        expands_weights_(kernels::is_quantised(product.weights.type)),
        depth_(product.x.ne[0]),
        steps_(divided_up(depth_, narrows_x_ ? 32 : 16)) {}

  std::optional<EngineCut> best() const {
    std::optional<EngineCut> best;
    const std::vector<int64_t> x_sizes = block_sizes(product_.x.ne[1]);
    for (const int64_t weight_tiles : block_sizes(product_.weights.ne[1])) {
      for (const int64_t x_tiles : x_sizes) {
        ProductArguments arguments = cut(product_, weight_tiles * kEngineTileRows, x_tiles * kEngineTileRows);
        for (const bool x_is_turned : {false, true}) {
          arguments.x_is_turned = x_is_turned;
          if (!place_in_scratchpad(arguments)) continue;
          for (int halvings = 0; halvings <= kMostHalvings && 1 << halvings <= steps_; ++halvings) {
            arguments.depth_halvings = halvings;
            const double cycles = estimate(arguments);
            if (!best || cycles < best->estimated_cycles) best = {arguments, cycles};
          }
        }
      }
    }
    return best;
  }

 private:
  bool packs_weights(const ProductArguments& cut) const { return expands_weights_ || cut.x_is_turned == 0; }
  bool packs_x(const ProductArguments& cut) const { return narrows_x_ || cut.x_is_turned != 0; }

  static int64_t tiles(const kernels::Factor& factor) { return factor.block_rows / kEngineTileRows; }
  static int64_t rows(const kernels::Factor& factor) {
    return std::min<int64_t>(factor.block_rows, factor.rows);
  }

  bool place_in_scratchpad(ProductArguments& cut) const {
    const int64_t weight_bytes = packs_weights(cut) ? tiles(cut.weights) * steps_ * kEngineTileBytes : 0;
    const int64_t x_bytes = packs_x(cut) ? tiles(cut.x) * steps_ * kEngineTileBytes : 0;
    cut.weights.packed = kernels::kEngineBlocksOffset;
    cut.x.packed = kernels::kEngineBlocksOffset + weight_bytes;
    return kernels::kEngineBlocksOffset + weight_bytes + x_bytes <= kernels::kEngineScratchpadBytes;
  }

  double weight_row_bytes() const {
    const Type type = product_.weights.type;
    const int64_t blocks = depth_ / kernels::block_elements(type);
    return static_cast<double>(blocks * kernels::block_bytes(type));
  }

  double fetching(const ProductArguments& cut, bool x) const {
    return x ? rows(cut.x) * depth_ * sizeof(float) / kShireBytesPerCycleFromL3
             : rows(cut.weights) * weight_row_bytes() / kShireBytesPerCycleFromDram;
  }

  double packing(const ProductArguments& cut, bool x) const {
    if (!(x ? packs_x(cut) : packs_weights(cut))) return 0;
    double cycles = 0;
    if (x && narrows_x_) {
      cycles = divided_up(rows(cut.x), kMinions) * (kNarrowedRowCycles + depth_ * kNarrowedElementCycles);
    }
    if (!x && expands_weights_) cycles = rows(cut.weights) * depth_ * kExpandedElementCycles / kMinions;
    if (x == (cut.x_is_turned != 0)) {
      cycles += divided_up(tiles(x ? cut.x : cut.weights) * steps_, kMinions) * kTurnCycles;
    }
    return std::max(cycles, fetching(cut, x)) + 2 * kBarrierCycles;
  }

  double multiplying(const ProductArguments& cut) const {
    const bool x_is_plain = cut.x_is_turned == 0;
    const int64_t a_rows = std::min<int64_t>(rows(x_is_plain ? cut.x : cut.weights), kEngineTileRows);
    const double step = std::max(a_rows * kRowCycles + kStepOverheadCycles, kShortestStepCycles);
    const double tile = divided_up(steps_, 1 << cut.depth_halvings) * step + kTileCycles +
                        cut.depth_halvings * kHalvingCycles + (x_is_plain ? 0 : kTurnCycles);
    const int64_t rounds = divided_up(tiles(cut.weights) * tiles(cut.x) << cut.depth_halvings, kMinions);
    const bool in_scratchpad = x_is_plain ? packs_x(cut) : packs_weights(cut);
    return std::max(rounds * tile, in_scratchpad ? 0 : fetching(cut, x_is_plain)) + kBlockCycles;
  }

  // The slowest shire's time. Packed weights have to come from DRAM before their block can start.
  double estimate(const ProductArguments& cut) const {
    const bool x_is_turned = cut.x_is_turned != 0;
    const int64_t blocks = divided_up(cut.blocks, shires_);
    const int64_t run = x_is_turned ? cut.weights.blocks : cut.x.blocks;  // of blocks with one turned factor
    const bool in_step = cut.blocks % shires_ == 0 && (blocks % run == 0 || run % blocks == 0);
    const int64_t turns = std::min(blocks, divided_up(blocks, run) + (in_step ? 0 : 1));
    const double work =
        turns * packing(cut, x_is_turned) + blocks * (packing(cut, !x_is_turned) + multiplying(cut));
    const double dram = product_.weights.rows() * weight_row_bytes() / kDramBytesPerCycle;
    const double first = packs_weights(cut) ? dram / (x_is_turned ? blocks : turns) : 0;
    const double last = packs_weights(cut) ? multiplying(cut) : 0;
    const bool x_is_in_l3 = product_.x.elements() * sizeof(float) <= kMostBytesKeptInL3;
    const int64_t x_bytes = (x_is_turned ? turns : blocks) * shires_ * rows(cut.x) * depth_ * sizeof(float);
    const double x_dram = x_is_in_l3 ? 0 : x_bytes / kDramBytesPerCycle;
    if (packs_x(cut)) return std::max(first + work, dram + last) + x_dram + work / 8;
    return std::max({first + work, dram + last, dram + x_dram}) + work / 8;
  }

  const Product& product_;
  int64_t shires_;
  bool narrows_x_;
  bool expands_weights_;
  int64_t depth_;
  int64_t steps_;
};

}  // namespace

std::optional<EngineCut> cut_for_engine(const Product& product, EngineElement element, int64_t shires) {
  return EnginePlanner(product, element, shires).best();
}

// A larger block loads fewer lines for each sum, but every hart should have one. Long rows with few
// columns wait for DRAM in any case, and more rows at once would only fill the caches' queues.
ProductArguments cut_for_registers(const Product& product, int64_t shires) {
  const int64_t sums_per_hart = divided_up(product.result.elements(), shires * soc::kHartsPerShire);
  const int64_t columns = sums_per_hart >= kernels::kRegisterBlockRows
                              ? std::min<int64_t>(product.x.ne[1], kernels::kRegisterBlockColumns)
                              : 1;
  const int64_t most_rows =
      product.x.ne[0] < kLongRow
          ? kernels::kRegisterBlockRows
          : std::min<int64_t>(divided_up(product.x.ne[1], columns), kernels::kRegisterBlockRows);
  const int64_t rounds = divided_up(sums_per_hart, columns * most_rows);
  ProductArguments arguments = cut(product, divided_up(sums_per_hart, columns * rounds), columns);
  arguments.lead_steps = kLeadSteps;
  return arguments;
}

}  // namespace etsim::runtime
