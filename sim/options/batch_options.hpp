// What the command line can say to `compare` and `sweep`. docs/compare.md and docs/sweep.md explain it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/options/options.hpp"

namespace etsim::sim {

// How both commands run traces.
struct BatchOptions {
  std::vector<std::string> traces;
  ConfigOptions config;
  std::vector<std::string> enable;
  std::vector<std::string> disable;
  std::optional<std::string> weights;
  std::optional<std::string> ggml_version;
  std::optional<uint32_t> layers;
  std::optional<uint64_t> max_cycles;
  bool sample = false;
  bool untimed = false;
  bool check = false;
  bool profile = false;
  bool fill_in = false;
  bool uberkernel = false;
  bool allow_lower_precision = false;

  unsigned threads = host_cores();
  std::optional<unsigned> jobs;
  std::optional<std::string> cache;
  bool no_cache = false;
};

struct CompareOptions : BatchOptions {
  std::string base;
  std::string head = ".";
  std::optional<std::string> repository;
  std::optional<std::string> build;
  std::optional<std::string> kernel_folder;
  std::optional<std::string> kernel_set;
  std::vector<std::string> programs;
  std::vector<std::string> inputs;
  bool each = false;
  bool incremental = false;

  std::optional<double> threshold;  // percent; without one, the spread over placements decides
  double perplexity_threshold = 1;
  bool allow_mismatch = false;

  std::string format = "table";
  uint32_t rows = 12;
  std::optional<std::string> json;
  std::optional<std::string> keep;

  std::vector<std::string> simulation_options;  // those that were given, which result files would ignore
};

struct SweepOptions : BatchOptions {
  std::vector<std::string> kernel_sets;
  std::vector<std::string> stack;
  std::vector<std::string> columns;
  std::optional<std::string> output;
  std::optional<std::string> format;
  bool slurm = false;
  std::vector<std::string> sbatch_options;
  std::optional<std::string> task_folder;
};

// Each prints its report, and throws for bad input.
ExitStatus compare_command(const CompareOptions& options);
ExitStatus sweep_command(const SweepOptions& options);

}  // namespace etsim::sim
