// GET_ROWS in chunks, which keep many harts busy with a small result.
#include "kernels/et/lib/get_rows.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GetRowsArguments*>(params);
  return share_chunks(env, arguments.result,
                      [&arguments](const Chunk& chunk) { get_chunk(arguments, chunk); });
}

}  // namespace etsim::kernels::et
