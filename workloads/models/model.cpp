#include "workloads/models/model.hpp"

#include <string>

#include "workloads/models/dimensions.hpp"
#include "workloads/models/language_model.hpp"
#include "workloads/models/vision_model.hpp"

namespace etsim::workloads {
namespace {

std::string architecture_of(const JsonField& model) {
  return model.at("architecture").keyword({"llama", "qwen3", "siglip"});
}

}  // namespace

boost::json::array model_graph(const JsonField& model) {
  const std::string architecture = architecture_of(model);
  if (architecture == "siglip") return models::vision_graph(model);
  return models::language_graph(model,
                                architecture == "qwen3" ? models::Family::qwen3 : models::Family::llama);
}

std::optional<uint32_t> model_tokens(const JsonField& model) {
  if (architecture_of(model) == "siglip") return std::nullopt;
  return models::read_tokens(model);
}

}  // namespace etsim::workloads
