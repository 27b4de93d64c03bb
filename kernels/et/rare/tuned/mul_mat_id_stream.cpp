// The products of a few tokens and their chosen experts, which stream as in lib/stream.hpp.
#include "kernels/et/lib/mul_mat.hpp"
#include "kernels/et/lib/stream.hpp"

namespace etsim::kernels::et::stream {
namespace {

template <class Layout>
ETSIM_INLINE void multiply_pairs(const ExpertStreamArguments& arguments, RowIndex choice, Span pairs) {
  const MulMatIdArguments& product = arguments.product;
  const Tensor& weights = product.weights;
  const uint64_t x =
      staged_column(arguments.columns, wrap(choice.i1, product.x.ne[1]) + choice.i2 * product.x.ne[1]);
  const uint64_t result = row_of(product.result, choice).address;
  uint64_t row = weights.row_address(pairs.begin, chosen_expert(product, choice), 0);
  Stream stream(row, row + (pairs.end - pairs.begin) * weights.nb[1]);
  for (uint32_t pair = pairs.begin; pair < pairs.end; ++pair, row += weights.nb[1]) {
    stream.multiply<Layout>(row, halves_of(weights).to_partner, x, {0, blocks_of<Layout>(product.x)});
    forget_arguments();
    const Row sums = Row{result, product.result.nb[0]}.from(pair);
    const uint32_t distance = partner_distance(weights);
    if (pair < distance) write_globally(sums.address, sum_of_lanes(kRowSum<0>));
    write_globally(sums.from(distance).address, sum_of_lanes(kRowSum<1>));
  }
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ExpertStreamArguments*>(params);
  const MulMatIdArguments& product = arguments.product;
  const Span of_shire = share_of_shire(env, halves_of(product.weights).count * product.result.rows());
  if (of_shire.begin == of_shire.end) return kDone;
  limit_requests(kRequestsPerMinion);
  stage_columns(arguments.columns);
  prepare_lane_numbers();
  Span items = part_of(of_shire, place_in_shire(), kHartsPerShire);
  while (items.begin != items.end) {
    forget_arguments();
    const uint32_t in_matrix = halves_of(product.weights).count;
    uint32_t choice = items.begin;
    const uint32_t first = take_index(choice, in_matrix);
    const uint32_t count = smaller(items.end - items.begin, in_matrix - first);
    items.begin += count;
    visit_format(product.weights.type, [&]<class Layout>(Layout) {
      multiply_pairs<Layout>(arguments, row_index(product.result, choice), {first, first + count});
    });
  }
  return kDone;
}

}  // namespace etsim::kernels::et::stream
