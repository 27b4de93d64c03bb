// What this program was built from. cmake/WriteBuildInfo.cmake writes the values.
#pragma once

namespace etsim::sim {

struct BuildInfo {
  const char* commit;            // empty outside a git checkout
  const char* uncommitted_tree;  // git's id of the files as they were; empty if they were the commit's
  const char* stack;             // a line of "COMMIT SUBJECT" for each commit that main lacks
  const char* compiler;
  const char* kernel_compiler;
  const char* simulator_sha256;  // of the sources in soc/, and the energy table
  const char* launcher_sha256;   // of the other sources that decide what the launch cache holds
};

extern const BuildInfo kBuildInfo;

}  // namespace etsim::sim
