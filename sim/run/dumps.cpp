#include "sim/run/dumps.hpp"

#include <fmt/format.h>

#include "sim/options/user_output.hpp"
#include "sim/run/npy.hpp"
#include "sim/text/printable.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::sim {

std::pair<std::string, std::string> split_assignment(std::string_view flag, const std::string& text) {
  const size_t sign = text.find('=');
  if (sign == 0 || sign == std::string::npos || sign + 1 == text.size())
    throw std::invalid_argument(
        fmt::format("{} takes a name, = and a value, not '{}'", flag, printable(text)));
  return {text.substr(0, sign), text.substr(sign + 1)};
}

Dumps::Dumps(const Options& options, const std::filesystem::path& input) {
  std::vector<std::filesystem::path> in_use{input};
  for (const auto& other : {options.json, options.config, options.callgrind, options.log, options.timeline,
                            options.vcd, options.record, options.argument_file})
    in_use.emplace_back(other.value_or(""));
  for (const std::string& buffer : options.buffers) {
    if (const std::string source = split_assignment("--buffer", buffer).second; source.starts_with('@'))
      in_use.emplace_back(source.substr(1));
  }
  for (const std::string& text : options.dumps) {
    const auto [name, path] = split_assignment("--dump", text);
    dumps_.push_back({name, user_output(path, in_use)});
    in_use.emplace_back(path);
  }
}

void Dumps::require_among(const std::vector<std::string_view>& names) const {
  for (const Dump& dump : dumps_) {
    if (std::ranges::count(names, dump.name) != 0) continue;
    throw std::invalid_argument(fmt::format(
        "--dump: nothing is named '{}'; {}", printable(dump.name),
        names.empty() ? "--buffer names a buffer"
                      : fmt::format("the nearest is '{}'", printable(workloads::nearest(dump.name, names)))));
  }
}

// A result is taken from the last launch that writes it, and an input from the first that reads it.
void Dumps::launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& /*report*/) {
  if (launch.work == nullptr) return;
  const std::vector<const runtime::Operand*> results = lasting_results(*launch.work);
  const auto operands = operands_of(*launch.work);
  const auto is_intact = [&](const runtime::Operand& source) {
    return std::ranges::none_of(operands, [&](const runtime::Operand& other) {
      return other.role != runtime::Operand::Role::source && runtime::overlap(other.range(), source.range());
    });
  };
  for (Dump& dump : dumps_) {
    for (const runtime::Operand& operand : operands) {
      if (operand.name != dump.name) continue;
      const bool is_input =
          operand.role == runtime::Operand::Role::source && !dump.contents && is_intact(operand);
      if (!is_input && std::ranges::count(results, &operand) == 0) continue;
      const std::vector<std::byte> bytes = operand.packed(launch.device);
      dump.contents.emplace(is_npy(dump.file.path().string()) ? npy_header(operand) : "")
          .append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
  }
}

void Dumps::write_files() const {
  std::vector<std::string> missing;
  for (const Dump& dump : dumps_)
    dump.contents ? dump.file.write(*dump.contents) : missing.push_back(printable(dump.name));
  if (missing.empty()) return;
  throw std::invalid_argument(
      fmt::format("--dump: no launch that ran left '{}' in memory; a fused kernel keeps its steps "
                  "in registers, and --kernels generic fuses none",
                  fmt::join(missing, "' or '")));
}

}  // namespace etsim::sim
