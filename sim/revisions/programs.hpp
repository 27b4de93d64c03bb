// Runs a user's own program, such as llama-bench, over the stand-in for the vendor's runtime.
#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/os/process.hpp"
#include "sim/batch/cache.hpp"
#include "sim/options/options.hpp"
#include "workloads/program/values.hpp"

namespace etsim::sim {

// What a program is built against. Throws std::runtime_error if it is missing.
std::filesystem::path stand_in_folder();

// The final estimates that llama-perplexity printed.
std::vector<double> find_perplexities(std::string_view log);

struct ProgramResults {
  std::vector<boost::json::value> documents;
  std::shared_ptr<const workloads::Values> values;  // of them all
};

// Short and distinct names for commands: a comment at the end, or else the program and its model.
std::vector<std::string> labels_of(const std::vector<std::string>& commands);

// Returns a result for each program that the command ran, in the order of their first launches. The last has
// the perplexities, and a finding for whatever failed. `where` gives the folder and the environment. Throws
// std::runtime_error, with the log, if there is no result.
ProgramResults run_programs(const std::string& command, runtime::ProcessOptions where, const Options& options,
                            const Cache& cache);

}  // namespace etsim::sim
