// The operations that only move elements.
#include "runtime/graph/operations/parts.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

void require_result_is_destination(const Operands& operands, size_t source) {
  require(!operands.has(source) ||
              operands.graph.same_elements(operands.node.sources[source], operands.node.result),
          "its result must be a view of all of its destination");
}

// For a block of two sources and the result.
template <class Arguments>
NodeArguments plain_arguments(const PlacedOperands& operands) {
  return Arguments{operands[0], operands[1], operands.result()};
}

void check_concat(const Operands& operands) {
  const auto dimension = parameter<size_t>(operands.node, "dimension");
  require_type(operands[0], {Type::f32});
  Shape shape = operands[0].ne;
  shape[dimension] = operands[1].ne[dimension];
  require_floats(operands[1], shape);
  shape[dimension] += operands[0].ne[dimension];
  require_floats(operands.result(), shape);
}

Kernel concat_kernel(const Operands& /*operands*/, const Optimisations& on, int64_t /*shires*/) {
  return on.concat_split ? Kernel::concat : Kernel::concat_unsplit;
}

NodeArguments concat_arguments(const PlacedOperands& operands) {
  return kernels::ConcatArguments{operands[0], operands[1], operands.result(),
                                  parameter<int32_t>(operands.node, "dimension")};
}

void check_get_rows(const Operands& operands) {
  const Tensor& table = operands[0];
  const Tensor& indices = operands[1];
  require_type(table, weight_types());
  require_type(indices, {Type::i32});
  require_shape(indices, {indices.ne[0], table.ne[2], table.ne[3], 1});
  require_floats(operands.result(), {table.ne[0], indices.ne[0], table.ne[2], table.ne[3]});
}

Kernel get_rows_kernel(const Operands& operands, const Optimisations& on, int64_t shires) {
  // Up to this size, chunks of 64 elements give no hart of the chip a second one.
  const int64_t most_in_chunks = 64 * shires * soc::kHartsPerShire;
  if (kernels::is_quantised(operands[0].type) && operands[0].type != Type::q8_0)
    return Kernel::get_rows_quantised;
  if (!on.get_rows_split) return Kernel::get_rows_unsplit;
  return operands.result().elements() > most_in_chunks ? Kernel::get_rows_blocks : Kernel::get_rows;
}

void check_set_rows(const Operands& operands) {
  const Tensor& rows = operands[0];
  const Tensor& indices = operands[1];
  const Tensor& table = operands.result();
  require(table.view_of.has_value(), "its result must be a view of the table");
  require_result_is_destination(operands, 2);
  require_type(table, {Type::f16, Type::f32});
  require_floats(rows, {table.ne[0], rows.ne[1], table.ne[2], table.ne[3]});
  require(rows.ne[1] <= table.ne[1], "{} rows do not fit a table of {}", rows.ne[1], table.ne[1]);
  require_type(indices, {Type::i64, Type::i32});
  require(indices.ne[0] == rows.ne[1] && divides(indices.ne[1], rows.ne[2]) &&
              divides(indices.ne[2], rows.ne[3]) && indices.ne[3] == 1,
          "indices of shape {} do not match rows of shape {}", indices.ne, rows.ne);
}

double set_rows_work(const Operands& operands) {
  return static_cast<double>(operands[0].elements()) * kWorkPerElement;
}

void check_copy(const Operands& operands) {
  const Tensor& x = operands[0];
  require_result_is_destination(operands, 1);
  require_type(x, {Type::f32, Type::f16, Type::i32});
  if (x.type == Type::i32) {
    require_type(operands.result(), {Type::i32});
  } else {
    require_type(operands.result(), {Type::f32, Type::f16});
  }
  require(x.elements() == operands.result().elements(), "it copies {} elements into {}", x.elements(),
          operands.result().elements());
}

Operation copy_operation(std::string_view name, int32_t ggml_number, double ggml_nmse_limit) {
  return {.name = name,
          .ggml_number = ggml_number,
          .sources = {.fewest = 1, .most = 2, .in_place = 1},
          .check = check_copy,
          .generic_kernel = always<Kernel::copy>,
          .arguments = [](const PlacedOperands& in) -> NodeArguments {
            return kernels::CopyArguments{in[0], in.result()};
          },
          .only_copies = true,
          .ggml_nmse_limit = ggml_nmse_limit};
}

}  // namespace

std::vector<Operation> copy_operations() {
  return {copy_operation("CONT", 35, 1e-7),
          copy_operation("CPY", 34, 1e-6),
          {.name = "CONCAT",
           .ggml_number = 22,
           .sources = {.fewest = 2, .most = 2, .may_be_empty = true},
           .parameters = {{"dimension", 0, Parameter::Kind::integer, 0, 0, kernels::kDimensions - 1}},
           .check = check_concat,
           .generic_kernel = concat_kernel,
           .arguments = concat_arguments,
           .only_copies = true},
          {.name = "GET_ROWS",
           .ggml_number = 40,
           .sources = {.fewest = 2, .most = 2},
           .check = check_get_rows,
           .generic_kernel = get_rows_kernel,
           .arguments = plain_arguments<kernels::GetRowsArguments>,
           .only_copies = true},
          {.name = "SET_ROWS",
           .ggml_number = 42,
           .sources = {.fewest = 2, .most = 3},
           .check = check_set_rows,
           .generic_kernel = always<Kernel::set_rows>,
           .arguments = plain_arguments<kernels::SetRowsArguments>,
           .only_copies = true,
           .work = set_rows_work}};
}

}  // namespace etsim::runtime
