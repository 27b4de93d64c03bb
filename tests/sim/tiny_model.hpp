// Runs tiny_model/, a program that uses the card as llama.cpp does.
#pragma once

#include <gmock/gmock.h>

#include "tests/sim/comparing.hpp"

namespace etsim::test {

// Statements for the kernels' MISTAKE.
inline const std::string kOneElement = "-DMISTAKE=result[count - 3] = -result[count - 3]";
inline const std::string kRounding =
    "-DMISTAKE=for (int i = 0; i < count; ++i) result[i] *= 1 + i % 3 * 0x1p-23F";

class TinyModel : public ComparingTest {
 protected:
  // Builds these into the folder.
  std::string build(const std::string& folder, const Words& kernels, const Words& definitions = {}) const {
    std::filesystem::create_directories(scratch(folder));
    for (const std::string& kernel : kernels) {
      succeed(Words{ETSIM_PROGRAM, "cc", source_path("tests/sim/tiny_model/kernels.c"), "-w",
                    "-DKERNEL=" + kernel, "-o", scratch(folder) / (kernel + ".elf")} +
              definitions);
    }
    return scratch(folder);
  }

  std::string right_kernels(const std::string& folder = "right", const Words& more = {}) const {
    return build(folder,
                 Words{"rms_norm_mul_f32", "mul_mat_f32", "square", "el_map_f32", "scale_f32"} + more);
  }

  Outcome model(const std::string& kernels, const Words& words = {}, const Words& variables = {}) const {
    const std::filesystem::path result = scratch("etsim-result.json");
    Outcome outcome{runtime::run_process(Words{"env", "-i", "-C", scratch(""), "ETSIM_THREADS=1",
                                               "ETSIM_CACHE=" + scratch("launch cache").string(),
                                               "GGML_ET_KERNELS_PATH=" + kernels} +
                                         variables + Words{ETSIM_TINY_MODEL} + words),
                    {}};
    if (std::filesystem::exists(result)) outcome.json = boost::json::parse(contents(result));
    return outcome;
  }

  static Words column(const Outcome& outcome, std::string_view key) {
    Words cells;
    for (const boost::json::value& launch : outcome.list("launches"))
      cells.emplace_back(launch.at(key).as_string());
    return cells;
  }
};

}  // namespace etsim::test
