#include "workloads/models/dimensions.hpp"

#include <fmt/core.h>

#include "workloads/input/spelling.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::workloads::models {
namespace {

void check_whole_blocks(const JsonField& model, std::string_view what, int64_t length) {
  if (length % kernels::kQ8Weights == 0) return;
  model.refuse(
      fmt::format("{} is {}, but Q8_0 weights need a multiple of {}", what, length, kernels::kQ8Weights));
}

}  // namespace

int64_t dimension_or(const JsonField& model, std::string_view key, int64_t absent) {
  const std::optional<JsonField> field = model.find(key);
  return field ? field->integer(1, kMaxDimension) : absent;
}

int64_t read_tokens(const JsonField& model) { return dimension_or(model, "tokens", 1); }

Dimensions read_dimensions(const JsonField& model, std::vector<std::string_view> other_keys) {
  other_keys.insert(other_keys.end(), {"architecture", "layers", "width", "heads", "head_size",
                                       "feed_forward", "tokens", "weights", "eps", "flash_attention"});
  model.allow_only(other_keys);

  Dimensions read;
  read.layers = model.at("layers").integer(1, kMaxTensors);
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
    read.weights =
        runtime::find_type(upper_case(field->keyword({"q8_0", "f16", "f32"}))).value_or(read.weights);
  }
  const std::optional<JsonField> eps = model.find("eps");
  read.eps = eps ? eps->number(0, 1) : 1e-5;
  if (const auto field = model.find("flash_attention")) read.flash_attention = field->boolean();

  if (read.weights == runtime::Type::q8_0) {
    check_whole_blocks(model, "width", read.width);
    check_whole_blocks(model, "feed_forward", read.feed_forward);
    check_whole_blocks(model, "heads x head_size", read.attention_width());
  }
  return read;
}

}  // namespace etsim::workloads::models
