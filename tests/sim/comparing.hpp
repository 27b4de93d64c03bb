// What the tests of `compare` and `sweep` share: a user's kernel, their repository, and a private cache.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <chrono>
#include <csignal>
#include <functional>
#include <stdexcept>
#include <thread>

#include "tests/sim/program.hpp"

namespace etsim::test {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// An ADD of 64 elements on one hart, with the parameters of the back end's el_map_f32.
inline std::string add_kernel(int idle_turns, std::string_view operation = "+", std::string_view first = "") {
  return fmt::format(R"(
volatile long shared[8];
int entry_point(char *params, void *env) {{
  long hart;
  __asm__("csrr %0, hartid" : "=r"(hart));
  {}
  if (hart != 0) return 0;
  float *a = *(float **)(params + 248), *b = *(float **)(params + 584), *sum = *(float **)(params + 920);
  for (int i = 0; i < 64; ++i) sum[i] = a[i] {} b[i];
  for (int i = 0; i < {}; ++i) __asm__ volatile("nop");
  return 0;
}}
)",
                     first, operation, idle_turns);
}

inline constexpr std::string_view kLosesAWrite = "if (hart == 0 || hart == 2) shared[hart] = 1;";
inline constexpr const char* kBuildKernel = "etsim cc add.c -o el_map_f32.elf";

// A process with a group of its own, which is killed at the end of the scope.
class Background {
 public:
  explicit Background(const Words& command) : id_(fork()) {
    if (id_ < 0) throw std::runtime_error("cannot start " + command[0]);
    if (id_ != 0) return;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::vector<char*> arguments;
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  ~Background() {
    kill(-id_, SIGKILL);
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  pid_t id() const { return id_; }

 private:
  pid_t id_;
};

// The limit only keeps a broken program from hanging the tests.
inline bool eventually(const std::function<bool()>& holds) {
  for (int turn = 0; turn < 6000; ++turn) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return false;
}

class ComparingTest : public ProgramTest {
 protected:
  std::filesystem::path cache() const { return scratch("the 'cache' 100%a"); }
  std::string cache_option() const { return "--cache=" + cache().string(); }

  Outcome compare(const Words& arguments) const {
    return etsim(Words{"compare", cache_option(), "--threads=1"} + arguments);
  }

  std::string add_trace(const std::string& name = "add", const std::string& node = "sum") const {
    const auto quoted = [](const std::string& text) {
      return boost::json::serialize(boost::json::value(text));
    };
    return write_file(scratch(fmt::format("trace {}.json", std::hash<std::string>()(name))),
                      fmt::format(R"({{
      "format": "etsim-trace", "version": 1, "name": {}, "graph": [
        {{"name": "a", "shape": [64], "fill": {{"kind": "random", "deviation": 1}}}},
        {{"name": "b", "shape": [64], "fill": {{"kind": "random", "deviation": 1}}}},
        {{"name": {}, "op": "ADD", "sources": ["a", "b"], "is_output": true}}]}})",
                                  quoted(name), quoted(node)));
  }

  std::string kernel_folder(const std::string& name, const std::string& source) const {
    std::filesystem::create_directories(scratch(name));
    succeed({ETSIM_PROGRAM, "cc", write_file(scratch(name) / "add.c", source), "-o",
             scratch(name) / "el_map_f32.elf"});
    return scratch(name);
  }

  // Without the cache or any other part of a comparison.
  int64_t cycles_of(const std::string& source) const {
    return etsim({"run", add_trace(), "--kernels", kernel_folder("alone", source), "--reference=simd",
                  "--threads=1"})
        .at<int64_t>("/cycles");
  }

  // Under a folder of the cache, with this ending.
  std::vector<std::filesystem::path> cached(std::string_view section, std::string_view ending) const {
    std::vector<std::filesystem::path> files;
    std::error_code absent;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(cache() / section, absent)) {
      if (entry.path().string().ends_with(ending)) files.push_back(entry.path());
    }
    return files;
  }

  // As on a disk with room for no file above `kibibytes`.
  static runtime::ProcessResult on_full_disk(int kibibytes, const Words& arguments) {
    const std::string script =
        fmt::format("set -o pipefail; trap '' XFSZ; (ulimit -f {}; exec \"$@\") 2>&1 | cat", kibibytes);
    return runtime::run_process(Words{"bash", "-c", script, "bash", ETSIM_PROGRAM} + arguments);
  }

  static std::string succeed(const Words& command, const runtime::ProcessOptions& options = {}) {
    const runtime::ProcessResult result = runtime::run_process(command, options);
    EXPECT_EQ(result.status, 0) << command[0] << ": " << result.errors;
    return result.output;
  }

  static std::string contents(const std::filesystem::path& path) { return runtime::read_file(path, 1 << 26); }
};

}  // namespace etsim::test
