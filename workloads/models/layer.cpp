#include "workloads/models/layer.hpp"

namespace etsim::workloads::models {

Name Layer::product(const Name& name, const Matrix& weights, const Name& x, const Name& ids) {
  matrix(weights.name,
         model.type_of(weights.inputs, weights.is_sensitive && model.gives_more_bits_to(number)),
         weights.inputs, weights.outputs, weights.gain);
  if (ids.empty()) return node(name, "MUL_MAT", {weights.name, x});
  set("shape", {weights.inputs, weights.outputs, model.experts});
  return node(name, "MUL_MAT_ID", {weights.name, x, ids});
}

Name Layer::normalised(const Name& name, const Name& weights, const Name& x, int64_t length,
                       double mean_weight) {
  input(weights, runtime::Type::f32, {length}, random_fill(mean_weight / 4, mean_weight));
  const Name norm = node("norm", "RMS_NORM", {x});
  set("eps", model.eps);
  return node(name, "MUL", {norm, weights});
}

Name Layer::function(const Name& name, const char* which, const Name& x) {
  node(name, "UNARY", {x});
  set("function", which);
  return name;
}

Name Layer::view(const Name& name, const Name& source, const Numbers& shape, const Numbers& float_strides,
                 int64_t first_float) {
  Numbers strides = float_strides;
  for (int64_t& stride : strides) stride *= kFloatBytes;
  node(name, "VIEW", {source}, shape, strides);
  set("offset", first_float * kFloatBytes);
  return name;
}

}  // namespace etsim::workloads::models
