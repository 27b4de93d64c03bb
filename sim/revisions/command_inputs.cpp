#include "sim/revisions/command_inputs.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string_view>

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

  std::vector<std::filesystem::path> paths;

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

  static std::string value_of(const std::string& name) {
    if (name == "PWD") return ".";  // the command's own folder, not ours
    const char* const value = std::getenv(name.c_str());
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
    // The word itself, or what follows an option such as -I, --flags= or @.
    const size_t start = word_.find('/');
    const bool is_absolute =
        start != std::string::npos &&
        (start == 0 || is_one_of(word_[start - 1], "=,@") ||
         (word_.starts_with('-') && std::all_of(word_.begin() + 1, word_.begin() + start, isalpha)));
    std::error_code unreachable;
    if (is_absolute && !is_output_)
      paths.push_back(std::filesystem::weakly_canonical(word_.substr(start), unreachable));
    word_.clear();
    is_output_ = false;
  }

  std::string_view rest_;
  std::string word_;
  char quote_ = 0;
  bool is_output_ = false;
};

}  // namespace

std::vector<std::filesystem::path> absolute_paths_in(const std::string& command) {
  return Scanner(command).paths;
}

}  // namespace etsim::sim
