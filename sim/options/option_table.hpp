// Each option, once. The command line, a program's environment, children's arguments and the cache's keys all
// follow from this table.
#pragma once

#include <span>
#include <variant>

#include "runtime/os/process.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

enum CommandBit : unsigned {
  kRun = 1,
  kExec = 2,
  kCapture = 4,
  kCompare = 8,
  kSweep = 16,
  kReport = 32,
  kCalibrate = 64,
  kConfig = 128
};

struct Option {
  template <class... Types>
  using MemberOf = std::variant<Types Options::*...>;
  enum Trait : unsigned {
    kRequired = 1,
    kCommas = 2,    // one word may hold several values
    kContents = 4,  // a file whose contents decide the result
    kHostOnly = 8,  // no result depends on it
    kHidden = 16,
  };

  std::string_view flag;  // a bare word is positional
  MemberOf<bool, std::string, Options::Text, Options::List, uint32_t, uint64_t, std::optional<uint32_t>,
           std::optional<uint64_t>, std::vector<uint32_t>, double, std::optional<double>>
      member;
  unsigned commands;
  std::string_view value;  // its name in the help; empty for a flag
  std::string_view help;
  std::pair<uint64_t, uint64_t> range = {1, UINT32_MAX};
  std::vector<std::string_view> choices = {};  // for a bool, the words for false and true
  unsigned traits = 0;
  const char* variable = nullptr;  // for a program over the stand-in
  std::string_view excludes = {};
  std::string_view group = {};  // in the help

  bool is_list() const;
  // A list gains the value. Throws std::invalid_argument with what it takes.
  void set(Options& options, const std::string& text) const;
  std::vector<std::string> get(const Options& options) const;  // nothing for false or absent
};

inline constexpr std::string_view kSimulating = "Simulating";
inline constexpr std::string_view kRevisions = "Revisions";

std::span<const Option> option_table();

// Throws std::invalid_argument with the variable's name. An empty variable counts as unset.
Options options_from_environment();

// The reverse. It unsets the variables that the options leave out.
runtime::Environment environment_of(const Options& options);

}  // namespace etsim::sim
