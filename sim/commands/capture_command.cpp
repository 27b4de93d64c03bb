#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>
#include <stdexcept>

#include "runtime/os/hash.hpp"
#include "runtime/os/process.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/options/user_output.hpp"
#include "sim/result/result_file.hpp"
#include "sim/text/progress.hpp"
#include "sim/text/text_table.hpp"
#include "workloads/ggml/gguf.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/trace/trace_reader.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

fs::path find_recorder() {
  fs::path program = this_program().replace_filename("etsim-capture");
  if (fs::exists(program)) return program;
  throw std::invalid_argument(
      "this etsim was built without llama.cpp; configure it with -DETSIM_LLAMA_PREFIX=DIR (see "
      "docs/traces.md)");
}

uint32_t context_of(const Options& options) {
  constexpr uint32_t kDecodeContext = 256;
  const uint32_t context = options.context.value_or(options.batch == 1 ? kDecodeContext : options.batch);
  if (context < options.batch) {
    throw std::invalid_argument(
        fmt::format("a context of {} cannot hold a batch of {}", context, options.batch));
  }
  return context;
}

json::value record(const Options& options, const fs::path& contents) {
  const json::object request{{"model", options.input},
                             {"contents", options.graph_only ? "" : contents.string()},
                             {"prompt", options.prompt.value_or("")},
                             {"context", context_of(options)},
                             {"batch", options.batch},
                             {"steps", options.steps},
                             {"threads", options.threads},
                             {"flash_attention", options.flash_attention}};
  ProgressLine progress;
  progress.show("running llama.cpp");
  const runtime::ProcessResult recorder = runtime::run_process({find_recorder(), json::serialize(request)});
  if (recorder.status == kBadInput) throw std::invalid_argument(recorder.errors);
  if (recorder.status != kFine) {
    throw std::runtime_error(fmt::format("{}: llama.cpp ended with status {}:\n{}", options.input,
                                         recorder.status, recorder.errors));
  }
  return json::parse(recorder.output);
}

}  // namespace

ExitStatus capture_command(const Options& options) {
  const fs::path model_path = options.input;
  const workloads::GgufFile model(model_path);
  const fs::path path = options.output.value_or(model_path.filename().replace_extension("json"));
  if (fs::is_other(fs::status(path)) || path == "/dev/stdout") {
    throw std::invalid_argument(
        fmt::format("{}: -o takes a file, since another is written beside it", path.string()));
  }
  std::vector<fs::path> in_use = model.paths();
  in_use.emplace_back(options.prompt.value_or(""));
  const runtime::OutputFile trace_file = user_output(path, in_use, InputKind::trace);
  in_use.push_back(path);
  const runtime::OutputFile contents_file =
      user_output(fs::path(path).replace_extension("recorded.gguf"), in_use, InputKind::gguf);

  const runtime::TemporaryFolder folder;
  json::value graph = record(options, folder.path() / "contents");
  const std::string description = fmt::format(
      "Captured from {}: a batch of {} in a context of {}, {} more decode steps, flash attention {}.",
      model_path.filename().string(), options.batch, context_of(options), options.steps,
      options.flash_attention ? "on" : "off");
  json::object document{{"format", workloads::kTraceFormat},
                        {"version", workloads::kTraceVersion},
                        {"name", path.stem().string()},
                        {"description", description},
                        {"tokens", options.batch + options.steps}};
  std::optional<runtime::MappedFile> contents;
  if (!options.graph_only) {
    document["recording"] = {
        {"file", contents_file.path().filename().string()},
        {"sha256", runtime::sha256(contents.emplace(folder.path() / "contents").bytes())},
        {"model_sha256", model.sha256()},
        {"unrounded", true}};
  }

  document["graph"] = std::move(graph);
  const std::string text = json_text(document);
  if (text.size() > workloads::JsonDocument::kMaxFileBytes) {
    throw std::invalid_argument(
        fmt::format("the trace would pass the limit of {} MiB; record fewer steps or a smaller batch",
                    workloads::JsonDocument::kMaxFileBytes >> 20));
  }
  const workloads::Trace trace = workloads::read_trace({fmt::format("the graph of {}", options.input), text});
  if (contents)
    contents_file.write({reinterpret_cast<const char*>(contents->bytes().data()), contents->bytes().size()});
  trace_file.write(text);
  fmt::print("{}\nWrote {} nodes to {}{}\n", description, grouped(trace.graph.nodes.size()), path.string(),
             contents ? fmt::format(", and llama.cpp's results to {}", contents_file.path().string()) : "");
  return kFine;
}

}  // namespace etsim::sim
