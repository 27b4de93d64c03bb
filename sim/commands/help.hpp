// What --help shows beyond each option's own line. A header, since every file that has CLI11 is slow to
// build.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <memory>
#include <string>

namespace etsim::sim {

// Leaves out which options exclude which: it drowns the rest, and a refusal says it anyway.
class BriefFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = CLI::Formatter::make_option_opts(option);
    return text.substr(0, text.find(" Excludes:"));
  }
};

// Call it once all the commands are added; each must have examples here.
inline void finish_help(CLI::App& app) {
  const std::map<std::string, std::string> examples{{"run", R"(
  etsim run                               # one token of Llama 3.2 1B
  etsim run qwen3-0.6b-decode --sample    # another model, timing only what differs
  etsim run rms-norm-2048 --kernels generic --profile --json result.json)"},
                                                    {"exec", R"(
  etsim exec kernel.elf --shires 0xffffffff
  etsim exec kernel.elf --check --profile    # why it is wrong, and where its cycles go)"},
                                                    {"cc", R"(
  etsim cc kernel.c -o kernel.elf
  etsim cc kernel.c -O3 -S -o kernel.s)"},
                                                    {"capture", R"(
  etsim capture model.gguf -o decode.json
  etsim capture model.gguf --batch 32 --graph-only -o prefill.json)"},
                                                    {"compare", R"(
  etsim compare generic fused --trace rms-norm-2048
  etsim compare before.json after.json --threshold 1 --format markdown)"},
                                                    {"sweep", R"(
  etsim sweep rms-norm-2048 --kernels generic,fused --set clock.minion_mhz=600,800 -o sweep.csv)"},
                                                    {"report", R"(
  etsim report result.json -o report.html)"},
                                                    {"calibrate", R"(
  etsim calibrate --table rtl
  etsim calibrate 'lat.*' 'b_mul*')"},
                                                    {"config", R"(
  etsim config --set clock.minion_mhz=800 --json faster.json    # for --config)"},
                                                    {"traces", R"(
  etsim traces)"}};
  const auto formatter = std::make_shared<BriefFormatter>();
  for (CLI::App* const command : app.get_subcommands({})) {
    std::string footer = command->get_footer();
    if (!footer.empty()) footer += footer.ends_with('\n') ? "\n" : "\n\n";
    command->footer(footer + "Examples:" + examples.at(command->get_name()));
    command->formatter(formatter);
  }
  app.footer(R"(Examples:
  etsim traces
  etsim run qwen3-0.6b-decode --sample
  etsim cc kernel.c -o kernel.elf && etsim exec kernel.elf --check
  etsim run --help    # each command has its own options and examples

Exit status: 0 fine; 1 a wrong result, a finding or a regression; 2 bad usage or input.)");
}

}  // namespace etsim::sim
