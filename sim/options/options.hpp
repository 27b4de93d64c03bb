// What a command line, or a program's environment, can say. option_table.cpp describes each member.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace etsim::sim {

enum ExitStatus : int { kFine = 0, kFinding = 1, kBadInput = 2 };

// The cores that this process may use.
unsigned host_cores();

// Decimal, or hexadecimal after 0x. A leading zero does not make it octal.
std::optional<uint64_t> parse_unsigned(std::string_view text);

inline constexpr const char* kDefaultKernels = "fused";

struct Options {
  using Text = std::optional<std::string>;
  using List = std::vector<std::string>;

  std::string input = {};  // the ELF, the model or the result
  Text output = {};
  Text json = {};
  Text format = {};
  uint32_t threads = host_cores();

  // The chip, and what watches it.
  Text config = {};
  List settings = {};
  Text mode = {};  // timed, sampled or untimed
  std::optional<uint64_t> max_cycles = {};
  uint64_t shire_mask = 1;
  uint32_t minion_mask = 0xffffffff;
  bool check = false;
  bool profile = false;
  bool no_what_if = false;
  std::vector<uint32_t> harts = {};
  Text callgrind = {};
  Text log = {};
  Text timeline = {};
  Text vcd = {};
  std::optional<uint32_t> gdb_port = {};
  Text gdb_launch = {};
  List dumps = {};

  // exec
  List buffers = {};
  List arguments = {};
  Text argument_file = {};

  // A trace or a recording.
  std::string trace = "llama32-1b-decode";
  Text kernels = {};
  Text only = {};
  Text record = {};
  List enable = {};
  List disable = {};
  bool fill_in = false;
  bool uberkernel = false;
  Text weights = {};
  Text ggml_version = {};
  std::optional<uint32_t> layers = {};
  List references = {};  // if empty, the host's SIMD, and Vulkan where there is a device
  bool tune_vulkan = false;
  bool allow_lower_precision = false;

  // A program over the stand-in.
  uint32_t exit_code = kFinding;
  Text results_folder = {};

  // For several runs, or several processes.
  List traces = {};
  std::optional<uint32_t> jobs = {};
  Text cache = {};
  bool no_cache = false;
  Text share = {};

  // compare
  std::string base = {};
  std::string head = ".";
  std::optional<double> threshold = {};
  double perplexity_threshold = 1;
  bool allow_mismatch = false;
  bool no_check = false;
  bool no_profile = false;
  uint32_t rows = 12;
  Text keep = {};
  Text repository = {};
  Text build = {};
  Text kernel_folder = {};
  Text kernel_set = {};
  List programs = {};
  List inputs = {};
  bool each = false;
  bool incremental = false;
  List simulation_options = {};  // the flags that were given, which result files would ignore

  // sweep
  List kernel_sets = {};
  List stack = {};
  List columns = {};
  bool slurm = false;
  List sbatch_options = {};
  Text task_folder = {};

  // capture
  std::optional<uint32_t> context = {};
  uint32_t batch = 1;
  uint32_t steps = 0;
  bool flash_attention = false;
  Text prompt = {};
  bool graph_only = false;

  // calibrate
  Text table = {};
  List patterns = {};

  bool untimed() const { return mode == "untimed"; }
};

}  // namespace etsim::sim
