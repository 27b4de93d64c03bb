#include "workloads/ggml/operation_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "soc/memory_map.hpp"
#include "workloads/ggml/ggml_entries.hpp"
#include "workloads/ggml/ggml_numbers.hpp"
#include "workloads/input/spelling.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::workloads {
namespace json = boost::json;
namespace {

constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
constexpr int64_t kMostSources = 10;
constexpr size_t kLongestName = 64;

class Line {
 public:
  Line(const std::string& text, std::string place) : words_(text), place_(std::move(place)) {}

  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::invalid_argument(fmt::format("{}: {}", place_, cause));
  }

  // Empty at the end of the line.
  std::string word(size_t longest = kLongestName) {
    std::string text;
    words_ >> text;
    text.resize(std::min(text.size(), longest));
    std::ranges::replace_if(
        text, [](unsigned char letter) { return std::isgraph(letter) == 0; }, '?');
    return text;
  }

  // ggml adds to a name only in brackets, as in "k (view) (copy of x)".
  void require_end() {
    for (int64_t depth = 0;;) {
      const std::string text = word(SIZE_MAX);
      if (text.empty()) return;
      // A long name is cut, perhaps between brackets, so a number there may start another operation.
      const bool is_number = text.find_first_not_of("0123456789") == std::string::npos;
      if (is_number || (depth <= 0 && !text.starts_with('('))) {
        refuse(fmt::format(
            "extra words follow the name, from '{:.{}}' on; each operation needs a line of its own", text,
            kLongestName));
      }
      depth += std::ranges::count(text, '(') - std::ranges::count(text, ')');
    }
  }

  int64_t number(std::string_view what, int64_t lowest, int64_t highest) {
    const std::string text = word();
    if (text.empty()) refuse(fmt::format("the line ends before {}", what));
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || value < lowest || value > highest) {
      refuse(fmt::format("expected {} from {} to {}, found '{}'", what, lowest, highest, text));
    }
    return value;
  }

  GgmlLayout layout(bool has_strides) {
    GgmlLayout layout{.type = static_cast<uint64_t>(number("a type", 0, kLargest))};
    double elements = 1;
    for (int64_t& extent : layout.ne) {
      extent = number("an extent", 0, kLargest);
      elements *= static_cast<double>(std::max<int64_t>(extent, 1));
    }
    if (elements > kLargest) refuse(fmt::format("a tensor has more than {} elements", kLargest));
    if (has_strides) {
      for (uint64_t& stride : layout.nb) stride = number("a stride", 0, soc::kDramBytes);
    } else if (const auto type = runtime::find_type(ggml_type_name(layout.type))) {
      layout.nb = runtime::contiguous_strides(*type, layout.ne);
    }
    return layout;
  }

 private:
  std::istringstream words_;
  std::string place_;
};

std::string read_op(Line& line, std::optional<int> minor) {
  const int64_t number = line.number("an operation's number", 0, kLargest);
  const auto oldest = ggml_op_name(number, minor.value_or(kOldestGgmlMinor));
  const auto newest = ggml_op_name(number, minor.value_or(kNewestGgmlMinor));
  if (!newest) line.refuse(fmt::format("ggml has no operation {}", number));
  if (oldest != newest) {
    line.refuse(fmt::format(
        "operation {} is {} in ggml 0.{} but {} in 0.{}; say which wrote the file with --ggml VERSION",
        number, oldest.value_or("unused"), kOldestGgmlMinor, *newest, kNewestGgmlMinor));
  }
  return std::string(*newest);
}

// Distinct, and spread over the table as far as they fit.
json::object index_fill(const GgmlLayout& indices, int64_t rows) {
  const int64_t count = std::max<int64_t>(indices.ne[0], 1);
  const int64_t step = std::max<int64_t>(rows / count, 1);
  if (count <= rows && indices.ne[1] * indices.ne[2] * indices.ne[3] == 1 &&
      indices.nb[0] == (indices.type == static_cast<uint64_t>(runtime::Type::i64) ? 8 : 4)) {
    return {{"kind", "sequence"}, {"start", step - 1}, {"step", step}};
  }
  constexpr int64_t kMostListed = 4096;
  json::array values;
  for (int64_t i = 0; i < std::min({count, std::max<int64_t>(rows, 1), kMostListed}); ++i)
    values.push_back(i * step);
  return {{"kind", "values"}, {"values", std::move(values)}};
}

// Keys of about length 1, and gates that decay, keep the state bounded over many tokens.
json::object fill_of_delta_net(size_t source, const GgmlLayout& layout) {
  if (source != 3 && source != 4) return random_fill(source < 2 ? Role::matrix : Role::activations, layout);
  return {{"kind", "random"}, {"mean", source == 3 ? -0.5 : 0.5}, {"deviation", 0.25}};
}

json::object fill_of(const std::string& op, size_t source, std::span<const GgmlLayout> sources,
                     const GgmlLayout& result) {
  const GgmlLayout& layout = sources[source];
  if (std::ranges::count(layout.ne, 0) != 0) return exact_fill({}, 0);
  if (source == 1 && op == "GET_ROWS") return index_fill(layout, sources[0].ne[1]);
  if (source == 2 && op == "MUL_MAT_ID") return index_fill(layout, sources[0].ne[2]);
  if (source == 1 && op == "SET_ROWS") return index_fill(layout, result.ne[1]);
  if (ggml_type_name(layout.type).starts_with('I')) return {{"kind", "sequence"}, {"start", 1}};
  if ((source == 1 && op == "SOFT_MAX") || (source == 3 && op == "FLASH_ATTN_EXT")) {
    return {{"kind", "causal_mask"},
            {"first_position", std::max<int64_t>(layout.ne[0] - sources[0].ne[1], 0)}};
  }
  if (source == 2 && op == "ROPE") return random_fill(Role::factors, layout);
  if (source == 1 && op == "DIV") return random_fill(Role::factors, layout);
  if (op == "GATED_DELTA_NET") return fill_of_delta_net(source, layout);
  return random_fill(source == 0 && op.starts_with("MUL_MAT") ? Role::matrix : Role::activations, layout);
}

// `ordinal` leaves out blank lines, since it goes into the inputs' names, which seed their contents.
void add_line(Line& line, size_t number, size_t ordinal, std::optional<int> minor, GgmlEntries& entries,
              json::array& graph) {
  GgmlOperation operation{.op = read_op(line, minor), .sources = {}};
  const GgmlLayout result = line.layout(false);
  const int64_t words = line.number("the count of parameters", 0, std::ssize(operation.words));
  for (int64_t i = 0; i < words; ++i) {
    operation.words[i] = static_cast<int32_t>(line.number("a parameter", -kLargest - 1, 2 * kLargest + 1));
  }
  std::vector<GgmlLayout> sources(line.number("the count of sources", 1, kMostSources));
  for (GgmlLayout& source : sources) source = line.layout(true);

  const std::string place = fmt::format("line {}", number);
  const std::string given = line.word();
  line.require_end();
  const std::string name =
      fmt::format("{} ({})", given.empty() || given == "-" ? operation.op : given, place);
  for (size_t i = 0; i < sources.size(); ++i) {
    json::object input =
        entries.tensor(operation.sources.emplace_back(fmt::format("source {} of operation {}", i, ordinal)),
                       sources[i], place);
    input["fill"] = fill_of(operation.op, i, sources, result);
    graph.push_back(std::move(input));
  }
  const bool writes_last_source =
      (operation.op == "SET_ROWS" && sources.size() == 3) || (operation.op == "CPY" && sources.size() == 2);
  json::object node = entries.tensor(name, writes_last_source ? sources.back() : result, place);
  entries.add_operation(node, operation, place);
  if (runtime::is_view_op(operation.op)) node["strides"] = json::array(result.nb.begin(), result.nb.end());
  node["is_output"] = true;
  graph.push_back(std::move(node));
}

// Takes it off `text`, with whichever end it has.
std::string_view next_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

// Empty for a blank line or a comment.
std::string_view words_of(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.starts_with('#') ? "" : line;
}

std::string_view first_words(std::string_view text) {
  std::string_view first;
  for (text = without_byte_order_mark(text); first.empty() && !text.empty();)
    first = words_of(next_line(text));
  return first;
}

}  // namespace

bool is_operation_list(std::string_view text) {
  const std::string_view first = first_words(text);
  return !first.empty() && std::isdigit(static_cast<unsigned char>(first.front())) != 0;
}

bool starts_with_operation(std::string_view text) {
  constexpr int kFewestNumbers = 17;  // with one source and no parameters
  std::istringstream words{std::string(first_words(text))};
  int numbers = 0;
  for (int64_t number = 0; numbers < kFewestNumbers && words >> number;) ++numbers;
  return numbers == kFewestNumbers;
}

json::object trace_of_operation_list(const std::string& file, std::string_view text,
                                     std::optional<int> ggml_minor_version) {
  GgmlEntries entries;
  json::array graph;
  size_t number = 0;
  size_t operations = 0;
  for (text = without_byte_order_mark(text); !text.empty();) {
    const std::string words(words_of(next_line(text)));
    ++number;
    if (words.empty()) continue;
    Line line(words, fmt::format("{}:{}", file, number));
    if (graph.size() > runtime::kMaxTensors)
      line.refuse(fmt::format("the list grows past the limit of {} tensors", runtime::kMaxTensors));
    add_line(line, number, ++operations, ggml_minor_version, entries, graph);
  }
  entries.refuse_what_is_lacking(file);
  return {{"format", kTraceFormat},
          {"version", kTraceVersion},
          {"name", std::filesystem::path(file).stem().string()},
          {"graph", std::move(graph)}};
}

}  // namespace etsim::workloads
