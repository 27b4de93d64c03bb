// Runs a user's own program, such as llama-bench, over the stand-in for the vendor's runtime.
#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/process.hpp"
#include "sim/compare/cache.hpp"
#include "sim/compare/options.hpp"

namespace etsim::sim {

// What a program is built against. Throws std::runtime_error if it is missing.
std::filesystem::path stand_in_folder();

// The last final estimate that llama-perplexity printed.
std::optional<double> find_perplexity(std::string_view log);

struct ProgramRun {
  boost::json::value result;  // with `perplexity`, and with a finding if the command failed
  bool succeeded = false;
};

// `where` gives the folder and the environment. Throws std::runtime_error, with the log, if the command
// leaves no result.
ProgramRun run_program(const std::string& command, runtime::ProcessOptions where, const BatchOptions& options,
                       const Cache& cache);

}  // namespace etsim::sim
