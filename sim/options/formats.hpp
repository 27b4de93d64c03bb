// The names and the version of the files that etsim writes.
#pragma once

#include <string_view>

namespace etsim::sim {

inline constexpr int kResultVersion = 1;
inline constexpr std::string_view kRunFormat = "etsim-run";
inline constexpr std::string_view kExecFormat = "etsim-exec";
inline constexpr std::string_view kCalibrationFormat = "etsim-calibration";
inline constexpr std::string_view kConfigFormat = "etsim-config";
inline constexpr std::string_view kComparisonFormat = "etsim-comparison";
inline constexpr std::string_view kSweepFormat = "etsim-sweep";

// Added to the name of a program's collected result, for a file that exists while the result lacks something.
inline constexpr const char* kUnsavedSuffix = ".unsaved";

}  // namespace etsim::sim
