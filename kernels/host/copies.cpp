// The operations that only move elements.
#include <algorithm>

#include "kernels/host/operations.hpp"
#include "kernels/host/optimisations.hpp"
#include "kernels/host/rows.hpp"

namespace etsim::kernels::host {
namespace {

// Walks through a tensor's elements in order.
class Cursor {
 public:
  Cursor(const Tensor& tensor, int64_t element)
      : tensor_(tensor),
        row_(numbered_row(tensor, element / tensor.ne[0])),
        column_(element % tensor.ne[0]) {}

  int64_t left_in_row() const { return tensor_.ne[0] - column_; }

  Elements take(int64_t count) {
    const Elements taken = elements_of(tensor_, row_).from(column_);
    column_ += count;
    if (left_in_row() == 0) {
      column_ = 0;
      advance(tensor_, row_);
    }
    return taken;
  }

 private:
  const Tensor& tensor_;
  RowIndex row_;
  int64_t column_;
};

void concatenate_row(const ConcatArguments& arguments, RowIndex index) {
  const Tensor& a = arguments.a;
  const Tensor& b = arguments.b;
  const Elements out = elements_of(arguments.result, index);
  if (arguments.dimension == 0) {
    copy_elements(elements_of(a, index), out, a.ne[0]);
    copy_elements(elements_of(b, index), out.from(a.ne[0]), b.ne[0]);
    return;
  }
  int64_t& along = arguments.dimension == 1 ? index.i1 : arguments.dimension == 2 ? index.i2 : index.i3;
  const bool in_b = along >= a.ne[arguments.dimension];
  if (in_b) along -= a.ne[arguments.dimension];
  copy_elements(elements_of(in_b ? b : a, index), out, a.ne[0]);
}

}  // namespace

ColumnBlocks column_blocks(int64_t rows, int64_t length, unsigned thread_count) {
  constexpr int64_t kNarrowest = 1024;
  const int64_t count = std::min<int64_t>(length / kNarrowest, thread_count);
  if (rows >= thread_count || count < 2) return {1, length};
  return {count, length / count / kLargestBlock * kLargestBlock};  // whole blocks, and so whole cache lines
}

void run(const GetRowsArguments& arguments) {
  const Tensor& result = arguments.result;
  const ColumnBlocks blocks =
      column_blocks(result.rows(), result.ne[0], optimisations.column_blocks ? threads() : 1);
  share(result.rows() * blocks.count, grain_for(blocks.width), [&](int64_t first, int64_t end) {
    for (int64_t block = first; block < end; ++block) {
      const RowIndex index = numbered_row(result, block / blocks.count);
      const RowIndex source{listed_index(arguments.indices, index), index.i2, index.i3};
      const int64_t column = block % blocks.count * blocks.width;
      const bool is_last = block % blocks.count == blocks.count - 1;
      copy_elements(elements_of(arguments.table, source).from(column),
                    elements_of(result, index).from(column), is_last ? result.ne[0] - column : blocks.width);
    }
  });
}

void run(const SetRowsArguments& arguments) {
  const int64_t length = arguments.rows.ne[0];
  share_rows(arguments.rows, length, [&](const RowRange& rows) {
    rows.for_each([&](RowIndex index) {
      const RowIndex target{listed_index(arguments.indices, index), index.i2, index.i3};
      copy_elements(elements_of(arguments.rows, index), elements_of(arguments.table, target), length);
    });
  });
}

void run(const CopyArguments& arguments) {
  share(arguments.x.elements(), grain_for(1), [&](int64_t first, int64_t end) {
    Cursor from(arguments.x, first);
    Cursor to(arguments.result, first);
    while (first < end) {
      const int64_t count = std::min({from.left_in_row(), to.left_in_row(), end - first});
      copy_elements(from.take(count), to.take(count), count);
      first += count;
    }
  });
}

void run(const ConcatArguments& arguments) {
  const Tensor& result = arguments.result;
  const auto concatenate = [&](const RowRange& rows) {
    rows.for_each([&](RowIndex index) { concatenate_row(arguments, index); });
  };
  if (optimisations.flattened_rows) return share_rows(result, result.ne[0], concatenate);
  share(result.rows(), result.ne[1], [&](int64_t first, int64_t end) { concatenate({result, first, end}); });
}

}  // namespace etsim::kernels::host
