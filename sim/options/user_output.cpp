#include "sim/options/user_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

#include "soc/config.hpp"
#include "workloads/ggml/operation_list.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/input/spelling.hpp"
#include "workloads/recording/entry_file.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::sim {
namespace {

bool is_configuration_key(const std::string& name) {
  return name == "perturb" || std::ranges::any_of(soc::config_keys(), [&](const soc::ConfigKey& key) {
           return key.name == name || key.name.starts_with(name + '.');
         });
}

InputKind kind_of_json(const std::string& text) {
  try {
    const workloads::JsonDocument document("", text);
    const auto members = document.root().members();
    if (const auto format = document.root().find("format")) {
      return workloads::lower_case(format->text()) == workloads::kTraceFormat ? InputKind::trace
                                                                              : InputKind::none;
    }
    const auto is_key = [](const auto& member) { return is_configuration_key(member.first); };
    return std::ranges::any_of(members, is_key) ? InputKind::configuration : InputKind::none;
  } catch (const std::invalid_argument&) {
    // A trace that is being written may not parse yet.
    const std::string quoted = '"' + std::string(workloads::kTraceFormat) + '"';
    return workloads::lower_case(text).find(quoted) != std::string::npos ? InputKind::trace : InputKind::none;
  }
}

InputKind input_kind(const std::filesystem::path& file) {
  std::error_code absent;
  const uint64_t size = std::filesystem::file_size(file, absent);
  if (absent) return InputKind::none;
  if (workloads::is_recording(file)) return InputKind::recording;
  const bool may_be_text = size <= workloads::JsonDocument::kMaxFileBytes;
  std::string text(may_be_text ? size : 4, '\0');
  std::ifstream(file, std::ios::binary).read(text.data(), std::ssize(text));
  if (text.starts_with("GGUF")) return InputKind::gguf;
  if (text.starts_with("\177ELF")) return InputKind::elf;
  if (!may_be_text) return InputKind::none;
  return workloads::starts_with_operation(text) ? InputKind::trace : kind_of_json(text);
}

}  // namespace

runtime::OutputFile user_output(const std::filesystem::path& path,
                                const std::vector<std::filesystem::path>& in_use, InputKind holds) {
  constexpr std::array kNames{"no input",    "a trace",     "a configuration",
                              "a GGUF file", "an ELF file", "a recording"};
  runtime::OutputFile file(path, in_use);
  const InputKind kind = file.replaces_a_file() ? input_kind(path) : InputKind::none;
  if (kind == InputKind::none || kind == holds) return file;
  file.refuse(fmt::format("it is {}, which would be lost; name another file, or remove this one",
                          kNames.at(static_cast<size_t>(kind))));
}

}  // namespace etsim::sim
