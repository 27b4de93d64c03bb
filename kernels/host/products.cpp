// MUL_MAT and MUL_MAT_ID, cut into blocks that fit the caches. The cuts depend on the shapes alone, never on
// the threads.
#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/host/operations.hpp"
#include "kernels/host/optimisations.hpp"
#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

constexpr int64_t kBlockRows = 8 * simd::kTileRows;
constexpr int64_t kBlockColumns = 128 * simd::kTileColumns;

// How much of each row is multiplied at a time. A panel stays in the L2 cache while a tile's part of x stays
// in the L1. Weights that are read once need no such limit, but shorter sums round less.
constexpr int64_t kPanelDepth = 1024;
constexpr int64_t kStreamDepth = 8192;

constexpr size_t kLineFloats = 16;

// The matrix of weights that multiplies this row of x.
RowIndex weights_for(const MulMatArguments& arguments, RowIndex column) {
  return {0, column.i2 / (arguments.x.ne[2] / arguments.weights.ne[2]),
          column.i3 / (arguments.x.ne[3] / arguments.weights.ne[3])};
}

// The part of `count` rows that starts at element `depth`.
simd::Rows part_of(const Tensor& tensor, RowIndex first, int64_t count, int64_t depth) {
  const std::byte* start =
      row_bytes(tensor, first) + depth / block_elements(tensor.type) * block_bytes(tensor.type);
  return {tensor.type, start, tensor.nb[1], static_cast<size_t>(count)};
}

class BlockMultiplier {
 public:
  explicit BlockMultiplier(const MulMatArguments& arguments) : arguments_(arguments) {}

  // The block of the result that starts at element `row` of `column`.
  void multiply(int64_t row, RowIndex column) {
    const int64_t length = arguments_.x.ne[0];
    const int64_t rows = std::min(kBlockRows, arguments_.weights.ne[1] - row);
    const int64_t columns = std::min(kBlockColumns, arguments_.x.ne[1] - column.i1);
    const bool uses_panel = optimisations.product_tiles && columns >= int64_t{simd::kTileColumns};
    const int64_t step = uses_panel ? kPanelDepth : kStreamDepth;
    RowIndex first_weights = weights_for(arguments_, column);
    first_weights.i1 = row;

    sums_.assign(rows * columns, 0);
    for (int64_t depth = 0; depth < length; depth += step) {
      const int64_t count = std::min(step, length - depth);
      const simd::Rows weights = part_of(arguments_.weights, first_weights, rows, depth);
      add_products(uses_panel ? panel_of(weights, count) : weights,
                   part_of(arguments_.x, column, columns, depth), count);
    }
    for (int64_t c = 0; c < columns; ++c, ++column.i1) {
      copy_elements(elements_of(&sums_[c * rows]), elements_of(arguments_.result, column).from(row), rows);
    }
  }

 private:
  struct alignas(kLineFloats * sizeof(float)) Line {
    float values[kLineFloats];
  };

  void add_products(const simd::Rows& weights, const simd::Rows& x, size_t length) {
    if (!is_quantised(weights.type) || weights.type == Type::q8_0)
      return simd::add_products(weights, x, length, sums_.data(), weights.count);
    for (size_t c = 0; c < x.count; ++c) {
      simd::add_nibble_products(weights, reinterpret_cast<const float*>(x.first + c * x.stride), length,
                                &sums_[c * weights.count]);
    }
  }

  // The weights as aligned floats, converted once for all the columns.
  simd::Rows panel_of(const simd::Rows& weights, int64_t length) {
    const size_t lines =
        divide_up(length, kLineFloats) | 1;  // odd, so that the rows fall in different cache sets
    panel_.resize(std::max(panel_.size(), weights.count * lines));
    for (size_t r = 0; r < weights.count; ++r) {
      const Elements row{weights.type, const_cast<std::byte*>(weights.first) + r * weights.stride,
                         block_bytes(weights.type)};
      copy_elements(row, elements_of(panel_[r * lines].values), length);
    }
    return {Type::f32, reinterpret_cast<const std::byte*>(panel_.data()), lines * sizeof(Line),
            weights.count};
  }

  const MulMatArguments& arguments_;
  std::vector<float> sums_;
  std::vector<Line> panel_;
};

// For each column of a matrix, the sum of its squares.
std::vector<double> squares_by_column(const Tensor& tensor, RowIndex row) {
  std::vector<double> squares(tensor.ne[0]);
  RowReader read(tensor);
  for (row.i1 = 0; row.i1 < tensor.ne[1]; ++row.i1) {
    const float* values = read(row);
    for (size_t i = 0; i < squares.size(); ++i) squares[i] += double{values[i]} * values[i];
  }
  return squares;
}

// The product that gives one row of the result.
MulMatArguments product_of_choice(const MulMatIdArguments& arguments, int64_t number) {
  const RowIndex choice = numbered_row(arguments.result, number);
  const auto part = [](Tensor tensor, RowIndex first, int64_t rows) {
    tensor.data = tensor.row_address(first.i1, first.i2, 0);
    tensor.ne[1] = rows;
    tensor.ne[2] = 1;
    return tensor;
  };
  return {part(arguments.weights, {0, listed_index(arguments.ids, choice)}, arguments.weights.ne[1]),
          part(arguments.x, repeated(arguments.x, choice), 1),
          part(arguments.result, choice, 1),
          {}};
}

}  // namespace

void run(const MulMatIdArguments& arguments) {
  const int64_t row_blocks = divide_up(arguments.weights.ne[1], kBlockRows);
  share(row_blocks * arguments.result.rows(), grain_for(kBlockRows * arguments.x.ne[0] / 2),
        [&](int64_t first, int64_t end) {
          for (int64_t block = first; block < end; ++block)
            BlockMultiplier(product_of_choice(arguments, block / row_blocks))
                .multiply(block % row_blocks * kBlockRows, {});
        });
}

double energy_of_terms(const MulMatIdArguments& arguments) {
  double energy = 0;
  for (int64_t choice = 0; choice < arguments.result.rows(); ++choice)
    energy += energy_of_terms(product_of_choice(arguments, choice));
  return energy;
}

double energy_of_terms(const MulMatIdArguments& arguments, int64_t element) {
  const int64_t rows = arguments.weights.ne[1];
  return energy_of_terms(product_of_choice(arguments, element / rows), element % rows);
}

void run(const MulMatArguments& arguments) {
  const Tensor& x = arguments.x;
  const int64_t row_blocks = divide_up(arguments.weights.ne[1], kBlockRows);
  const int64_t column_blocks = divide_up(x.ne[1], kBlockColumns);
  const int64_t cost = kBlockRows * x.ne[0] * std::min(kBlockColumns, x.ne[1]) / 2;
  share(row_blocks * column_blocks * x.ne[2] * x.ne[3], grain_for(cost), [&](int64_t first, int64_t end) {
    BlockMultiplier multiplier(arguments);
    for (int64_t block = first; block < end; ++block) {
      const int64_t matrix = block / row_blocks / column_blocks;
      multiplier.multiply(
          block % row_blocks * kBlockRows,
          {block / row_blocks % column_blocks * kBlockColumns, matrix % x.ne[2], matrix / x.ne[2]});
    }
  });
}

// Every weight of a column meets every element of x's same column, so the sum over all terms factorises.
double energy_of_terms(const MulMatArguments& arguments) {
  double energy = 0;
  for (int64_t i3 = 0; i3 < arguments.x.ne[3]; ++i3) {
    for (int64_t i2 = 0; i2 < arguments.x.ne[2]; ++i2) {
      const std::vector<double> x = squares_by_column(arguments.x, {0, i2, i3});
      const std::vector<double> weights =
          squares_by_column(arguments.weights, weights_for(arguments, {0, i2, i3}));
      energy = std::inner_product(x.begin(), x.end(), weights.begin(), energy);
    }
  }
  return energy;
}

double energy_of_terms(const MulMatArguments& arguments, int64_t element) {
  const RowIndex column = numbered_row(arguments.x, element / arguments.weights.ne[1]);
  RowIndex row = weights_for(arguments, column);
  row.i1 = element % arguments.weights.ne[1];
  RowReader read_weights(arguments.weights);
  RowReader read_x(arguments.x);
  const float* weights = read_weights(row);
  return std::inner_product(weights, weights + arguments.x.ne[0], read_x(column), 0.0, std::plus(),
                            [](double weight, double x) { return weight * x * weight * x; });
}

}  // namespace etsim::kernels::host
