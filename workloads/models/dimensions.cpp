#include "workloads/models/dimensions.hpp"

#include <fmt/core.h>

#include "workloads/input/spelling.hpp"

namespace etsim::workloads::models {

int64_t dimension_or(const JsonField& model, std::string_view key, int64_t absent) {
  const std::optional<JsonField> field = model.find(key);
  return field ? field->integer(1, kMaxDimension) : absent;
}

int64_t read_tokens(const JsonField& model) { return dimension_or(model, "tokens", 1); }

Dimensions read_dimensions(const JsonField& model, std::vector<std::string_view> other_keys,
                           bool may_mix_formats) {
  other_keys.insert(other_keys.end(), {"architecture", "layers", "width", "heads", "head_size",
                                       "feed_forward", "tokens", "weights", "eps", "flash_attention"});
  model.allow_only(other_keys);

  Dimensions read;
  read.layers = model.at("layers").integer(1, runtime::kMaxTensors);
  read.width = model.at("width").integer(1, kMaxDimension);
  read.heads = model.at("heads").integer(1, kMaxDimension);
  read.feed_forward = model.at("feed_forward").integer(1, kMaxDimension);
  if (!model.find("head_size") && read.width % read.heads != 0) {
    model.refuse(fmt::format("{} heads do not divide a width of {}, so \"head_size\" is needed", read.heads,
                             read.width));
  }
  read.head_size = dimension_or(model, "head_size", read.width / read.heads);
  read.tokens = read_tokens(model);
  if (const auto field = model.find("weights")) {
    std::vector<std::string> names;
    for (const runtime::Type type : runtime::weight_types())
      names.push_back(lower_case(runtime::type_name(type)));
    if (may_mix_formats) names.emplace_back("q4_k_m");
    const std::optional<runtime::Type> type =
        runtime::find_type(upper_case(field->keyword({names.begin(), names.end()})));
    read.is_q4_k_m = !type;
    read.weights = type.value_or(runtime::Type::q5_0);
  }
  const std::optional<JsonField> eps = model.find("eps");
  read.eps = eps ? eps->number(0, 1) : 1e-5;
  if (const auto field = model.find("flash_attention")) read.flash_attention = field->boolean();

  for (const auto& [what, length] : {std::pair{"width", read.width},
                                     {"feed_forward", read.feed_forward},
                                     {"heads x head_size", read.attention_width()}}) {
    const kernels::Format& format = kernels::format_of(read.weights);
    if (length % format.elements == 0) continue;
    model.refuse(fmt::format("{} is {}, but {} weights need a multiple of {}", what, length,
                             read.is_q4_k_m ? "Q4_K_M" : format.name, format.elements));
  }
  return read;
}

}  // namespace etsim::workloads::models
