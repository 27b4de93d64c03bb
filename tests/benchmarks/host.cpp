// What each of the host's optimisations gains on this machine. Not a test: it asserts no time.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <thread>

#include "kernels/host/operations.hpp"
#include "kernels/host/optimisations.hpp"
#include "tests/kernels/host_tensor.hpp"

namespace etsim::test {
namespace {

namespace host = kernels::host;
using host::Optimisations;
using kernels::Type;

const unsigned kCores = std::max(std::thread::hardware_concurrency(), 1U);

// An optimisation, and the threads that it is measured with.
struct Subject {
  const char* name;
  bool Optimisations::*flag;  // none for the threads themselves
  unsigned threads;

  void turn(bool on) const {
    if (flag != nullptr) host::optimisations.*flag = on;
    host::set_threads(flag != nullptr || on ? threads : 1);
  }
};

const Subject kTails{"cascading tails", &Optimisations::cascading_tails, 1};
const Subject kColumnBlocks{"column blocks", &Optimisations::column_blocks, kCores};
const Subject kFlattenedRows{"flattened rows", &Optimisations::flattened_rows, kCores};
const Subject kTiles{"product tiles", &Optimisations::product_tiles, 1};
const Subject kPrefetch{"weight prefetch", &Optimisations::weight_prefetch, 1};
const Subject kThreads{"threads", nullptr, kCores};

// Off and on take turns, and each keeps its shortest time, which other programs disturb least.
template <class Arguments>
void measure(const Subject& subject, const std::string& work, const Arguments& arguments) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRounds = 5;
  constexpr std::chrono::milliseconds kTurn{30};
  std::array best{Clock::duration::max(), Clock::duration::max()};
  for (int round = 0; round < kRounds; ++round) {
    for (const bool on : {false, true}) {
      subject.turn(on);
      const Clock::time_point end = Clock::now() + kTurn;
      for (Clock::time_point start; (start = Clock::now()) < end;) {
        host::run(arguments);
        best[on] = std::min(best[on], Clock::now() - start);
      }
    }
  }
  const double off = std::chrono::duration<double, std::micro>(best[0]).count();
  const double on = std::chrono::duration<double, std::micro>(best[1]).count();
  fmt::print("{:<16} {:<44} {:>7} {:>10.2f} {:>10.2f} {:>6.2f}\n", subject.name, work, subject.threads, off,
             on, off / on);
}

const char* name_of(Type type) { return type == Type::q8_0 ? "Q8_0" : type == Type::f16 ? "F16" : "F32"; }

template <class Arguments>
void norm(const Subject& subject, const char* name, int64_t length, int64_t rows) {
  const HostTensor x({length, rows, 1, 1});
  const HostTensor result({length, rows, 1, 1});
  measure(subject, fmt::format("{}, {} rows of {}", name, rows, length), Arguments{x, result, 1e-5F});
}

void get_row(Type type, int64_t length) {
  const HostTensor table({length, 1, 1, 1}, type);
  const HostTensor index({1, 1, 1, 1}, Type::i32);
  const HostTensor result({length, 1, 1, 1});
  measure(kColumnBlocks, fmt::format("GET_ROWS, one {} row of {}", name_of(type), length),
          kernels::GetRowsArguments{table, index, result});
}

void concat(int64_t first, int64_t second, int64_t rows) {
  const HostTensor a({first, rows, 1, 1});
  const HostTensor b({second, rows, 1, 1});
  const HostTensor result({first + second, rows, 1, 1});
  measure(kFlattenedRows, fmt::format("CONCAT, {} rows of {} + {}", rows, first, second),
          kernels::ConcatArguments{a, b, result, 0});
}

void product(const Subject& subject, Type type, int64_t length, int64_t rows, int64_t columns) {
  const HostTensor weights({length, rows, 1, 1}, type);
  const HostTensor x({length, columns, 1, 1});
  const HostTensor result({rows, columns, 1, 1});
  measure(subject, fmt::format("MUL_MAT, {} {} x {}, by {}", name_of(type), rows, length, columns),
          kernels::MulMatArguments{weights, x, result, {}});
}

void flash_attention(int64_t tokens, int64_t positions) {
  const HostTensor q({64, tokens, 32, 1});
  const HostTensor k({64, positions, 8, 1}, Type::f16);
  const HostTensor v({64, positions, 8, 1}, Type::f16);
  const HostTensor result({64, 32, tokens, 1});
  measure(kThreads, fmt::format("flash attention, 32 heads, {} by {}", tokens, positions),
          kernels::FlashAttentionArguments{q, k, v, {}, result, 0.125F, 0});
}

void measure_all() {
  fmt::print("{:<16} {:<44} {:>7} {:>10} {:>10} {:>6}\n", "Optimisation", "Work", "Threads", "Off, us",
             "On, us", "Gain");
  for (const int64_t length : {15, 68, 768})
    norm<kernels::LayerNormArguments>(kTails, "LayerNorm", length, 256);
  norm<kernels::NormArguments>(kTails, "RMS norm", 15, 256);

  get_row(Type::f32, 786432);
  get_row(Type::q8_0, 2048);
  concat(3, 1, 6144);
  concat(3, 128, 6144);

  product(kTiles, Type::q8_0, 2048, 2048, 1);
  product(kTiles, Type::q8_0, 2048, 2048, 32);
  product(kTiles, Type::f16, 768, 768, 1024);
  product(kTiles, Type::f32, 64, 1024, 1024);

  // The large ones come from memory, and the small one from the caches.
  product(kPrefetch, Type::q8_0, 2048, 128256, 1);
  product(kPrefetch, Type::f16, 2048, 65536, 1);
  product(kPrefetch, Type::q8_0, 2048, 512, 1);

  product(kThreads, Type::q8_0, 2048, 128256, 1);
  product(kThreads, Type::q8_0, 2048, 512, 1);
  product(kThreads, Type::f16, 768, 3072, 1024);
  norm<kernels::LayerNormArguments>(kThreads, "LayerNorm", 768, 1024);
  flash_attention(32, 256);
}

}  // namespace
}  // namespace etsim::test

int main() { etsim::test::measure_all(); }
