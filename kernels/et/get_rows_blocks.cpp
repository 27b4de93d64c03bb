// GET_ROWS with one block to a hart, for a large result.
#include "kernels/et/lib/blocks.hpp"
#include "kernels/et/lib/get_rows.hpp"

namespace etsim::kernels::et {
namespace {

constexpr uint32_t kFewestLines = 1024 / kFloatsPerLine;

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GetRowsArguments*>(params);
  return share_blocks<kFewestLines>(
      env, arguments.result, [&arguments](const Chunk& chunk, const Output<>& output, int64_t at) {
        const Type type = arguments.table.type;
        const Row source = chosen_row(arguments, chunk.row);
        const int64_t head =
            type == Type::q8_0 ? smaller<int64_t>(-chunk.first & (kLanes - 1), chunk.count) : 0;
        dequantise(source, chunk.first, head, output, at);
        get_chunk(type, source, {chunk.row, chunk.first + head, chunk.count - head}, output, at + head);
      });
}

}  // namespace etsim::kernels::et
