#include "sim/compare/command_inputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "runtime/process.hpp"
#include "sim/compare/cache.hpp"

namespace etsim::sim {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// Follows the shell's quotes and variables just far enough to find the paths. wordexp(3) refuses any
// command with an operator in it.
class Scanner {
 public:
  explicit Scanner(std::string_view command) : rest_(command) {
    while (!rest_.empty()) step();
    end_word();
  }

  std::vector<std::string> facts;

 private:
  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  void step() {
    const char letter = take();
    if (letter == quote_) {
      quote_ = 0;
    } else if (quote_ == 0 && is_one_of(letter, "'\"")) {
      quote_ = letter;
    } else if (quote_ != '\'' && letter == '\\' && !rest_.empty() &&
               (quote_ == 0 || is_one_of(rest_[0], "\"\\$`"))) {
      word_ += take();
    } else if (quote_ != '\'' && letter == '$') {
      expand(take_name());
    } else if (quote_ == 0 && letter == '~' && word_.empty()) {
      word_ = value_of("HOME");
    } else if (quote_ == 0 && is_one_of(letter, " \t\n;&|()<>`")) {
      end_word();
      if (letter == '>') is_output_ = true;
    } else {
      word_ += letter;
    }
  }

  std::string take_name() {
    const bool braced = rest_.starts_with('{');
    if (braced) take();
    std::string name;
    while (!rest_.empty() && (std::isalnum(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '_'))
      name += take();
    if (braced && rest_.starts_with('}')) take();
    return name;
  }

  std::string value_of(const std::string& name) {
    if (name == "PWD") return ".";  // the command's own folder, not ours
    const char* const value = std::getenv(name.c_str());
    if (value != nullptr) facts.push_back(name + "=" + value);
    return value != nullptr ? value : "";
  }

  void expand(const std::string& name) {
    for (const char letter : value_of(name)) {
      if (quote_ == 0 && is_one_of(letter, " \t\n")) {
        end_word();
      } else {
        word_ += letter;
      }
    }
  }

  void end_word() {
    if (word_.empty()) return;
    const std::string path = word_.starts_with('/') ? word_ : word_.substr(word_.find('=') + 1);
    std::error_code unreachable;
    if (!is_output_ && path.starts_with('/') && !path.starts_with("/dev/std") &&
        std::filesystem::is_regular_file(path, unreachable)) {
      facts.push_back(hash_of(path));
    }
    word_.clear();
    is_output_ = false;
  }

  std::string_view rest_;
  std::string word_;
  char quote_ = 0;
  bool is_output_ = false;
};

}  // namespace

std::vector<std::string> command_facts(const std::string& command) {
  std::vector<std::string> facts = Scanner(command).facts;
  facts.push_back(command);
  return facts;
}

std::vector<std::string> toolchain_facts() {
  constexpr std::array kBeginnings{
      "CC=", "CXX=", "CFLAGS=", "CXXFLAGS=", "CPPFLAGS=", "LDFLAGS=", "CMAKE_", "ET_", "GGML_", "LLAMA_"};
  std::vector<std::string> facts;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::any_of(kBeginnings,
                            [&](const char* beginning) { return variable.starts_with(beginning); })) {
      facts.emplace_back(variable);
    }
  }
  std::ranges::sort(facts);
  facts.push_back(
      runtime::run_process(
          {"sh", "-c", "${CC:-cc} --version; ${CXX:-c++} --version; riscv64-unknown-elf-gcc --version"})
          .output);
  return facts;
}

}  // namespace etsim::sim
