// F32 rows into the rows of an F16 or F32 table that their indices name.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/row_table.hpp"

namespace etsim::kernels::et {
namespace {

template <Type kTableType>
int set_rows(const SetRowsArguments& arguments, const void* environment) {
  return share_chunks(environment, arguments.rows, [&arguments](const Chunk& chunk) {
    const Row destination = indexed_row(arguments.table, arguments.indices, chunk.row).from(chunk.first);
    copy_elements<Type::f32>(row_of(arguments.rows, chunk), Output<kTableType>(destination, chunk.count), 0,
                             chunk.count);
  });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const SetRowsArguments*>(params);
  return arguments.table.type == Type::f16 ? set_rows<Type::f16>(arguments, env)
                                           : set_rows<Type::f32>(arguments, env);
}

}  // namespace etsim::kernels::et
