// A stored result of any version of etsim, as `compare`, `sweep` and `report` read it.
#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/result/finding.hpp"
#include "workloads/program/values.hpp"

namespace etsim::sim {

// Of a launch, or of several.
struct Cost {
  int64_t launches = 0;
  int64_t cycles = 0;
  int64_t kernel_cycles = 0;
  int64_t launch_cycles = 0;
  int64_t instructions = 0;
  double joules = 0;
  std::optional<double> error;               // the worst of those validated; infinite for a NaN
  std::map<std::string, int64_t> causes;     // hart-cycles, if profiled
  std::map<std::string, int64_t> path = {};  // cycles of the critical path, by limiter
  // The references' times, if each launch has them.
  std::optional<double> simd_seconds = {};
  std::optional<double> vulkan_seconds = {};

  Cost& operator+=(const Cost& more);
};

struct Result {
  struct Launch {
    std::string name;
    std::string kernel;
    Cost cost;
    std::string evidence = "none";
    std::vector<std::string> nodes = {};
    uint64_t kind = 0;  // in a sampled run
    std::string limiter = {};
  };

  // On the critical paths of a kernel.
  struct HotLine {
    std::string kernel;
    std::string source;
    std::string text;
    std::string caller;
    std::string caller_text;
    int64_t cycles = 0;
    std::string stalls = {};
    std::vector<std::array<std::string, 3>> instructions = {};  // address, text and stalls
  };

  // One result of a launch.
  struct Precision {
    std::string launch;
    std::string kernel;
    std::vector<std::string> nodes;
    double error = 0;
    double rounding_error = 0;
  };

  std::string name;
  std::string label;  // a short name, if that is long
  std::string mode;
  boost::json::object origin;  // the fields that say what ran, and on what
  boost::json::object config;
  Cost total;
  std::vector<Launch> launches;
  std::vector<HotLine> hot_lines;
  std::vector<Finding> findings;
  std::vector<Finding> notes;
  std::vector<std::string> known_errors;  // of the timing model, in words
  std::vector<Precision> precisions;
  std::map<std::string, std::string> loaded_hashes;  // by kernel
  // The total at each further placement. Absent unless `compare` made this result, and so could try some.
  std::optional<std::vector<int64_t>> placed_cycles;
  std::optional<std::string> placement_failure;
  std::optional<double> tokens_per_second;
  std::optional<int64_t> last_pass_cycles;  // of a program; in a decode, its last token
  std::optional<double> decode_speed;
  std::optional<double> prompt_speed;
  std::optional<int64_t> host_cycles;  // a program's copies and waits
  int64_t bytes_read_back = 0;
  std::vector<std::string> cpu_fallbacks;
  std::shared_ptr<const workloads::Values> values;  // of a program that `compare` has just run
  std::vector<double> perplexities;                 // infinite for a NaN
  bool interrupted = false;
  bool checked = false;
  uint64_t checked_launches = 0;
  bool profiled = false;
  bool wrong = false;  // a launch failed, and so the figures may cover only a part of the work

  size_t launches_with(std::string_view evidence) const {
    return std::ranges::count(launches, evidence, &Launch::evidence);
  }
  bool timed() const { return mode != "untimed"; }
  std::optional<double> perplexity() const {
    return perplexities.empty() ? std::nullopt : std::optional(perplexities.back());
  }
};

inline int64_t change_in_host_cycles(const Result& base, const Result& head) {
  return base.host_cycles && head.host_cycles ? *head.host_cycles - *base.host_cycles : 0;
}

// These throw std::invalid_argument, with the file, the place and the cause.
boost::json::value read_document(const std::filesystem::path& path);
Result result_of(const boost::json::value& document, const std::string& file);
// Of the programs that one command ran, added up.
Result result_of(std::span<const boost::json::value> documents, const std::string& file);
Result read_result(const std::filesystem::path& path);

}  // namespace etsim::sim
