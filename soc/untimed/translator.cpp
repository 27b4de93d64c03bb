#include "soc/untimed/translator.hpp"

#include "soc/isa/host_simd.hpp"

#if ETSIM_HOST_SIMD
#include <atomic>
#include <cstdio>
#include <mutex>
#include <stdexcept>

#include "soc/untimed/x86_writer.hpp"

extern "C" {
[[gnu::visibility("hidden")]] FILE* etsim_asmjit_errors = stderr;  // see CMakeLists.txt
}

namespace etsim::soc::untimed {
namespace {

class X86Translator final : public Translator, asmjit::ErrorHandler {
 public:
  explicit X86Translator(const isa::Program& program)
      : program_(program), stretches_(program.size() / 2 * 2) {
    enter_ = reinterpret_cast<X86Writer::Entry>(written([](X86Writer& writer) { writer.write_entry(); }));
  }

  bool run(Turn& turn) override {
    const isa::HartState& hart = *turn.hart;
    while (hart.frm == isa::fp::kNearestEven && X86Writer::translates(program_.at(hart.pc))) {
      const X86Writer::Exit exit = enter_(&turn, stretch_at(hart.pc, hart.m[0] == isa::kAllLanes));
      if (exit != X86Writer::Exit::next_stretch) return exit == X86Writer::Exit::interpret;
    }
    return true;
  }

 private:
  const void* stretch_at(uint64_t pc, bool all_lanes) {
    std::atomic<const void*>& stretch = stretches_[X86Writer::slot_of(program_, pc, all_lanes)];
    if (const void* code = stretch.load(std::memory_order_acquire)) return code;
    const std::lock_guard lock(writing_);
    if (stretch == nullptr)
      stretch = written([&](X86Writer& writer) { writer.write_stretch(pc, all_lanes); });
    return stretch;
  }

  void* written(const auto& write) {
    asmjit::CodeHolder code;
    code.init(runtime_.environment());
    code.setErrorHandler(this);
    X86Writer writer(code, program_, stretches_.data());
    write(writer);
    void* start = nullptr;
    if (const asmjit::Error error = runtime_.add(&start, &code))
      handleError(error, asmjit::DebugUtils::errorAsString(error), nullptr);
    return start;
  }

  void handleError(asmjit::Error /*error*/, const char* message, asmjit::BaseEmitter* /*origin*/) override {
    throw std::runtime_error(std::string("cannot translate the kernel: ") + message);
  }

  const isa::Program& program_;
  asmjit::JitRuntime runtime_;
  std::vector<std::atomic<const void*>> stretches_;
  std::mutex writing_;
  X86Writer::Entry enter_ = nullptr;
};

}  // namespace

std::unique_ptr<Translator> make_translator(const isa::Program& program) {
  return std::make_unique<X86Translator>(program);
}

}  // namespace etsim::soc::untimed
#else
std::unique_ptr<etsim::soc::untimed::Translator> etsim::soc::untimed::make_translator(
    const isa::Program& /*program*/) {
  return nullptr;
}
#endif
