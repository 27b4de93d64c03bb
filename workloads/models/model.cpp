#include "workloads/models/model.hpp"

#include <string>

#include "workloads/models/dimensions.hpp"
#include "workloads/models/language_model.hpp"
#include "workloads/models/vision_model.hpp"

namespace etsim::workloads {
namespace {

// The first four are in the order of Family.
const std::vector<std::string_view> kArchitectures{"llama", "qwen3", "qwen3moe", "qwen35", "siglip"};

std::string architecture_of(const JsonField& model) {
  return model.at("architecture").keyword(kArchitectures);
}

}  // namespace

boost::json::array model_graph(const JsonField& model, std::optional<uint32_t> max_layers) {
  const std::string architecture = architecture_of(model);
  if (architecture == "siglip") return models::vision_graph(model);
  const auto family =
      static_cast<models::Family>(std::ranges::find(kArchitectures, architecture) - kArchitectures.begin());
  return models::language_graph(model, family, max_layers);
}

std::optional<uint32_t> model_tokens(const JsonField& model) {
  if (architecture_of(model) == "siglip") return std::nullopt;
  return models::read_tokens(model);
}

}  // namespace etsim::workloads
